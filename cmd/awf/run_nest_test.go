//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/awf/awf/engine"
	"github.com/awf/awf/internal/testkit/testhost"
)

// decodeEvents decodes what awf logs --json has printed.
func decodeEvents(t *testing.T, log string) (events []engine.Event) {
	for line := range strings.Lines(log) {
		var e engine.Event
		must(t, json.Unmarshal([]byte(line), &e))
		events = append(events, e)
	}
	return events
}

// wantNothingTwice fails if a saved stage was started again, or an answered question asked again.
func wantNothingTwice(t *testing.T, events []engine.Event) (saved, answered map[string]bool) {
	t.Helper()
	saved, answered = map[string]bool{}, map[string]bool{}
	for _, e := range events {
		switch {
		case e.Type == engine.EventStageSaved:
			saved[e.Stage] = true
		case e.Type == engine.EventQuestionEnded && e.Outcome == "replied":
			answered[e.Message.Text] = true
		case (e.Type == engine.EventStageStarted || e.Type == engine.EventTurnStarted) && saved[e.Stage]:
			t.Errorf("attempt %d redid %s", e.Attempt, e.Stage)
		case e.Type == engine.EventMessage && e.Message.Question && answered[e.Message.Text]:
			t.Errorf("attempt %d asked again: %s", e.Attempt, e.Message.Text)
		}
	}
	return saved, answered
}

var workflowQuestion = regexp.MustCompile(`^\[(\d+\.\d+)\] workflow asks \w+: (.*)`)

// answerUntil runs an attempt, and answers each question with its own text. Once enough returns
// true for a line of the progress, it sends the signal.
func (m *machine) answerUntil(t *testing.T, p *process, sig syscall.Signal, enough func(line string) bool) {
	var replies sync.WaitGroup
	defer replies.Wait()
	signalled := false
	for lines := p.startWithProgress(); lines.Scan(); {
		if signalled {
			continue
		}
		if enough(lines.Text()) {
			_ = p.Process.Signal(sig) // The run may have just ended.
			signalled = true
		} else if q := workflowQuestion.FindStringSubmatch(lines.Text()); q != nil {
			reply := m.awf(t, "reply", "one", "workflow", "--to", q[1], q[2])
			replies.Go(func() { _ = reply.Run() }) // It fails if the run is killed first.
		}
	}
	_ = p.Wait() // The caller looks at the exit code.
}

// Each agent answers with the number of its operation, which counts within its session.
const sixItemsOfThreeRounds = `
def main(wf):
    me = wf.participant("me")
    def round(item, n):
        answer = wf.ask(me, "%s%d" % (item, n))
        agent = wf.agent(item, command='"$AWF_WFA" result "$AWF_CALL_ID" "$AWF_OPERATION"')
        return answer + ":" + agent.run("go").value
    def work(item):
        rounds = [wf.stage("round %d" % n, lambda: round(item, n)) for n in (1, 2, 3)]
        return " ".join(rounds + [wf.ask(me, item)])
    return wf.each("review", "abcdef".elems(), work, limit=4)`

func TestNestedRoundsSurviveRandomKills(t *testing.T) {
	t.Parallel()
	test := func(t *testing.T, m *machine) {
		m.put(t, "w.star", sixItemsOfThreeRounds)
		random := rand.New(rand.NewPCG(6, 3))
		var p *process
		kills := 0
		for ; ; kills++ {
			// Each attempt gets somewhat further than its first answers, so that the run ends.
			left := 1 + random.IntN(6+kills)
			pause := time.Duration(random.IntN(4000)) * time.Microsecond
			working := false
			p = m.run(t, fmt.Sprint("--continue=", kills > 0))
			m.answerUntil(t, p, syscall.SIGKILL, func(line string) bool {
				working = working || strings.Contains(line, ": working on") || strings.Contains(line, "] replied")
				if working {
					left--
				}
				if left == 0 {
					time.Sleep(pause) // to fall between two events
				}
				return left == 0
			})
			if p.ProcessState.Exited() {
				break
			}
		}

		var want []string
		for _, item := range "abcdef" {
			want = append(want, fmt.Sprintf(`"%[1]c1:1 %[1]c2:2 %[1]c3:3 %[1]c"`, item))
		}
		if got := p.stdout.String(); got != "["+strings.Join(want, ",")+"]\n" {
			t.Errorf("got %s and the exit code %d", got, p.ProcessState.ExitCode())
		}
		log, _ := m.awf(t, "logs", "one", "--json").exits(0)
		saved, answered := wantNothingTwice(t, decodeEvents(t, log))
		t.Logf("the run was killed %d times", kills)
		if len(saved) != 1+6*3 || !saved["review/c/round 2"] || len(answered) != 6*4 || kills < 5 {
			t.Errorf("after %d kills, these are saved: %v; and these are answered: %v", kills, saved, answered)
		}
	}
	t.Run("local", func(t *testing.T) {
		t.Parallel()
		test(t, localMachine(t))
	})
	t.Run("openssh", func(t *testing.T) {
		t.Parallel()
		testhost.SkipIfShort(t, "it connects for every attempt")
		test(t, openSSHMachine(t, testhost.Options{}))
	})
}

func TestAnswersOutlastAnInterruptionButNotAFailure(t *testing.T) {
	t.Parallel()
	m := localMachine(t)
	m.put(t, "w.star", `
def main(wf):
    def work(_):
        for _ in range(2):
            wf.ask(wf.participant("me"), "sure?")
        print("asked")
        if not wf.local.exists("go"):
            wf.sleep("1h")
        wf.stop("not so sure")
    wf.each("s", [1], work)`)
	attempt := func(sig syscall.Signal, flags ...string) (asked int) {
		m.answerUntil(t, m.run(t, flags...), sig, func(line string) bool {
			if workflowQuestion.MatchString(line) {
				asked++
			}
			return line == "asked"
		})
		return asked
	}
	const noSignal = syscall.Signal(0)
	first := attempt(syscall.SIGINT)
	m.put(t, "go", "")
	afterInterruption := attempt(noSignal, "--continue")
	afterStop := attempt(noSignal, "--continue")
	if first != 2 || afterInterruption != 0 || afterStop != 2 {
		t.Errorf("the attempts asked %d, %d and %d questions", first, afterInterruption, afterStop)
	}
}

func TestAQuestionBelongsToItsItemAndOutlastsASpentBudget(t *testing.T) {
	t.Parallel()
	m := localMachine(t)
	m.put(t, "w.star", `
def main(wf):
    me = wf.participant("me")
    def work(item):
        answer = wf.ask(me, "***%s***" % item)
        agent = wf.agent(item, command='"$AWF_WFA" send me hello; "$AWF_WFA" result "$AWF_CALL_ID" done')
        wf.route(agent, me)
        return [answer, agent.run("go").value]
    return wf.each("s", ["a"], work)`)
	// The log starts with a turn that has spent the budget.
	m.run(t, "--timeout=1ns").exits(1)
	const log = ".awf/runs/w/one/events.jsonl"
	m.put(t, log, m.line(t, log)+"\n"+`{"attempt":1,"type":"turn-ended","usage":{"turns":1,"cost_usd":1}}`+"\n")

	var p *process
	for _, flag := range []string{"--max-cost=1", "--max-cost=2"} {
		p = m.run(t, "--continue", flag)
		m.answerUntil(t, p, 0, func(string) bool { return false })
	}
	if got := p.stdout.String(); got != `[["***a***","done"]]`+"\n" {
		t.Errorf("got %s", got)
	}
	item, _ := m.awf(t, "logs", "one", "--stage", "s/a").exits(0)
	wantOnce(t, item, "workflow asks me", "me -> workflow", `"a" interrupted`, "a -> me: hello")

	p = m.run(t, "--from-stage=s/a")
	m.answerUntil(t, p, 0, func(string) bool { return false })
	whole, _ := m.awf(t, "logs", "one").exits(0)
	wantOnce(t, whole, "to be redone: s/a")
}

func TestWhatBelongsToAnInnerStage(t *testing.T) {
	t.Parallel()
	m := localMachine(t)
	m.put(t, "w.star", `
def main(wf):
    agent = wf.agent("a", command='"$AWF_WFA" send me hi 2>&1 | "$AWF_WFA" result "$AWF_CALL_ID"')
    def inner():
        wf.route(agent, wf.participant("me"))
        wf.env.task("echo ran >>task", key="k").wait()
        print("inside")
        return [wf.receive("n"), agent.run("go").value.startswith("closed")]
    def outer():
        got = wf.stage("inner", inner) + [agent.run("go").value.startswith("closed")]
        return got + [wf.receive("n")] if wf.local.exists("go") else fail("not yet")
    wf.stage("wait", lambda: wf.local.exec("awf emit one n 1 && awf emit one n 2").code)
    return wf.stage("outer", outer)`)
	m.run(t).exits(1)
	m.put(t, "go", "")
	for _, c := range []struct{ flag, task string }{
		{"--continue", "ran"},
		{"--from-stage=outer/inner", "ran\nran"},
	} {
		stdout, _ := m.run(t, c.flag).exits(0)
		// A route from an earlier attempt is unknown, not closed.
		closed := c.flag != "--continue"
		if task := m.line(t, "task"); stdout != fmt.Sprintf("[1,false,%t,2]\n", closed) || task != c.task {
			t.Errorf("%s: got %s and the task %q", c.flag, stdout, task)
		}
	}
	log, _ := m.awf(t, "logs", "one", "--stage", "outer/inner").exits(0)
	if strings.Count(log, "inside") != 2 || strings.Count(log, "a: working on") != 2 {
		t.Errorf("got %s", log)
	}
}
