//go:build unix

package main

import (
	"bufio"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// nextHint returns the next awf reply command that a run prints.
func nextHint(t *testing.T, progress *bufio.Scanner) string {
	for progress.Scan() {
		if line := strings.TrimSpace(progress.Text()); strings.HasPrefix(line, "awf reply ") {
			return line
		}
	}
	t.Fatal("the run printed no hint")
	return ""
}

func (p *process) startWithProgress() *bufio.Scanner {
	p.Stderr = nil
	progress, err := p.StderrPipe()
	must(p.t, err)
	p.start()
	return bufio.NewScanner(progress)
}

func TestAgentsOnTwoMachinesAndAPerson(t *testing.T) {
	t.Parallel()
	eachHost(t, func(t *testing.T, m *machine) {
		m.put(t, "w.star", `
ASKER = '''prompt=$(cat); say() { "$AWF_WFA" "$@" >>asker 2>&1; }
case $AWF_TURN in
1) say send nobody hi; say peers; say send --await-reply near 'Which port?'
   say send --await-reply ann again; say waiting $AWF_CALL_ID --reason x ;;
2) echo "$prompt" | grep -A2 'near replies' | tail -n 1 >>asker; say send --await-reply ann 'May I?' ;;
3) echo "$prompt" | grep -A2 'ann replies' | tail -n 1 | "$AWF_WFA" result $AWF_CALL_ID ;;
esac'''
PEER = '''say() { "$AWF_WFA" "$@" >>peer 2>&1 || true; }
case $AWF_TURN in
1) say result $AWF_CALL_ID x; say send --await-reply far back ;;
2) say reply far 8080 ;;
esac'''
def main(wf):
    far, near = wf.agent("far", command=ASKER), wf.agent("near", command=PEER, env=wf.local)
    wf.route(far, near, purpose="ports", both=True)
    wf.route(far, wf.participant("ann"))
    wf.participant("bob")
    return far.run("go").value`)
		p := m.run(t, "--run-root", "my runs")
		hint := nextHint(t, p.startWithProgress())
		m.command(t, "sh", "-c", strings.Replace(hint, "…", "Yes, you may.", 1)).exits(0)
		if stdout, _ := p.exits(0); stdout != "\"Yes, you may.\"\n" {
			t.Errorf("got %s", stdout)
		}
		wantAll(t, m.line(t, "asker"), "no-route: ", "near (agent, idle): ports", "resumed with it.\nawaiting: ",
			"\n8080\n")
		wantAll(t, m.line(t, "peer"), "You owe a reply to far: give it with wfa reply far TEXT.\nno-result: ",
			"cycle: ")
		inbox, _ := m.awf(t, "inbox", "--run-root", "my runs", "--json").exits(0)
		wantAll(t, inbox, `"id":"1.3","from":"far","to":"ann","text":"May I?"`, `"state":"replied"`)
	})
}

func TestUnansweredQuestionsBlockAResultAndThenFail(t *testing.T) {
	t.Parallel()
	m := localMachine(t)
	m.put(t, "w.star", `
def main(wf):
    asker = wf.agent("asker", command='''case $AWF_TURN in
        1) until [ -e busy ]; do sleep 0.01; done; $AWF_WFA send --await-reply debtor why; touch asked ;;
        2) $AWF_WFA send --await-reply --timeout 1ms ann quick; grep -o 'your question .*' >why ;;
        3) grep -o 'your question .*' | cat why - | $AWF_WFA result $AWF_CALL_ID ;; esac''')
    debtor = wf.agent("debtor", command='''touch busy; until [ -e asked ]; do sleep 0.01; done
        [ $AWF_TURN = 1 ] || $AWF_WFA result $AWF_CALL_ID "turn $AWF_TURN" 2>>refused; true''')
    wf.route(asker, debtor)
    wf.route(asker, wf.participant("ann"))
    return [o.value for o in wf.parallel([lambda: asker.run("a"), lambda: debtor.run("b")])]`)
	stdout, _ := m.run(t).exits(0)
	wantAll(t, stdout, `["your question failed.\nyour question timed-out.","turn 4"]`)
	if refused := m.line(t, "refused"); strings.Count(refused, "owes-reply: ") != 2 ||
		strings.Count(refused, "You owe") != 2 {
		t.Errorf("got %s", refused)
	}
}

func TestQuestionsFormAChain(t *testing.T) {
	t.Parallel()
	m := localMachine(t)
	m.put(t, "w.star", `
def main(wf):
    a = wf.agent("a", command='''case $AWF_TURN in
        1) $AWF_WFA send --await-reply b why ;;
        2) grep because | $AWF_WFA result $AWF_CALL_ID ;; esac''')
    b = wf.agent("b", command='''case $AWF_TURN in
        1) $AWF_WFA send --await-reply c how ;;
        2) $AWF_WFA reply a "$(grep -x -e why -e because | xargs)" ;; esac''')
    wf.route(a, b)
    wf.route(b, wf.agent("c", command="$AWF_WFA reply b because"))
    return a.run("go").value`)
	stdout, _ := m.run(t).exits(0)
	wantAll(t, stdout, `"why because"`)
}

const twoQuestions = `
def main(wf):
    ann = wf.participant("ann")
    agent = wf.agent("agent", command='cat >mail; echo >>mail')
    wf.agent("unrouted", command="true")
    wf.route(ann, agent, max_messages=1)
    return wf.parallel([lambda: wf.ask(ann, "first"), lambda: wf.sleep("20ms") or wf.ask(ann, "second")])`

func TestCoordinator(t *testing.T) {
	t.Parallel()
	m := localMachine(t)
	m.put(t, "w.star", twoQuestions)
	deep := filepath.Join(m.dir, strings.Repeat("d", 150), strings.Repeat("e", 150))
	must(t, os.MkdirAll(deep, 0o700))
	must(t, os.Symlink(deep, m.dir+"/link"))
	start := func(flags ...string) *process {
		p := m.run(t, append(flags, "--run-root", deep)...)
		progress := p.startWithProgress()
		nextHint(t, progress)
		nextHint(t, progress)
		return p
	}
	try := func(code string, exit int, args ...string) {
		t.Helper()
		stdout, _ := m.awf(t, append(args, "--json", "--run-root", "link")...).exits(exit)
		wantAll(t, stdout, `{"v":1,"code":"`+code+`"`)
	}
	killed := start()
	killed.signal(syscall.SIGKILL)
	killed.exits(-1)
	try("ended", 3, "reply", "one", "workflow", "x")

	p := start("--continue")
	try("not-found", 3, "reply", "two", "workflow", "x")
	try("ambiguous", 1, "reply", "one", "workflow", "x")
	try("expired", 1, "reply", "one", "workflow", "--to", "1.1", "x")
	try("no-participant", 1, "reply", "one", "workflow", "--as", "bob", "x")
	try("unknown-agent", 1, "send", "one", "nobody", "x")
	try("no-route", 1, "send", "one", "unrouted", "x")
	try("too-large", 1, "send", "one", "agent", strings.Repeat("x", 17<<10))
	try("delivered", 0, "send", "w/one", "agent", "psst")
	try("limit", 1, "send", "one", "agent", "more")
	eventually(t, "the idle agent is woken", func() bool {
		mail, _ := os.ReadFile(m.dir + "/mail")
		return strings.Contains(string(mail), ">\npsst\n</message-")
	})
	open, _ := m.awf(t, "inbox", "one", "--open", "--after", "2.1", "--run-root", deep).exits(0)
	if strings.Count(open, "\n") != 1 {
		t.Errorf("open after 2.1: %s", open)
	}

	// Of two answers at once, one is delivered.
	rivals := [2]*process{}
	for i := range rivals {
		rivals[i] = m.awf(t, "reply", "one", "workflow", "--to", "2.1", "--run-root", deep, "yes").start()
	}
	if (rivals[0].Wait() == nil) == (rivals[1].Wait() == nil) {
		t.Error("not exactly one answer won")
	}
	wantAll(t, rivals[0].stderr.String()+rivals[1].stderr.String(), "expired: question 2.1 has been answered already")
	try("delivered", 0, "reply", "one", "workflow", "no")
	stdout, _ := p.exits(0)
	wantAll(t, stdout, `"yes"`, `"no"`)
}

func TestMisplacedCoordinatorDirectory(t *testing.T) {
	t.Parallel()
	m := localMachine(t)
	m.put(t, "w.star", `def main(wf): return wf.ask(wf.participant("ann"), "anyone?", timeout="1ms")`)
	link := t.TempDir() + "/link"
	must(t, os.Symlink(m.dir, link))
	for dir, want := range map[string]string{
		"sockets": "must be an absolute path", link + "/sockets": "must be outside",
	} {
		p := m.awf(t, "run", "w.star")
		p.Env = append(p.Env, "AWF_COORDINATOR_DIR="+dir)
		stdout, stderr := p.exits(0)
		wantAll(t, stdout+stderr, "null\n", want)
	}
}

func TestMailbox(t *testing.T) {
	t.Parallel()
	m := localMachine(t)
	m.put(t, "w.star", `
def main(wf):
    def second():
        value = wf.receive("n")
        if not wf.local.exists("finish"):
            wf.stop("not yet")
        return value
    return [wf.stage("first", lambda: wf.receive("n")), wf.stage("second", second), wf.receive("n", timeout="1ms")]`)
	p := m.run(t)
	p.startWithProgress().Scan()
	m.awf(t, "emit", "one", "other").exits(0)
	m.awf(t, "emit", "one", "n", "1", "--event-id", "x").exits(0)
	if stdout, _ := m.awf(t, "emit", "one", "n", "1", "--event-id", "x").exits(0); stdout != "repeated x\n" {
		t.Errorf("got %q", stdout)
	}
	m.awf(t, "emit", "one", "n", "2").exits(0)
	p.exits(3)
	m.awf(t, "emit", "one", "n", `{"while": "down"}`).exits(0)
	m.put(t, "finish", "")
	stdout, _ := m.run(t, "--continue").exits(0)
	wantAll(t, stdout, `[1,2,{"while":"down"}]`)
}

func TestASavedItemKeepsItsEvent(t *testing.T) {
	t.Parallel()
	m := localMachine(t)
	m.put(t, "w.star", `
def main(wf):
    def item(name):
        value = wf.receive("n")
        if name == "b" and not wf.local.exists("finish"):
            wf.stop("not yet")
        return value
    return wf.each("items", ["a", "b"], item, limit=1)`)
	p := m.run(t)
	p.startWithProgress().Scan()
	m.awf(t, "emit", "one", "n", "1").exits(0)
	m.awf(t, "emit", "one", "n", "2").exits(0)
	p.exits(3)
	m.put(t, "finish", "")
	stdout, _ := m.run(t, "--continue").exits(0)
	wantAll(t, stdout, `[1,2]`)
}

func TestPromptOnATerminal(t *testing.T) {
	t.Parallel()
	m := localMachine(t)
	m.put(t, "w.star", `
def main(wf):
    ann = wf.participant("ann")
    agent = wf.agent("agent", command=r'''printf 'hel\033[2J\033]0;title\007lo' | $AWF_WFA send ann
        $AWF_WFA result $AWF_CALL_ID x''')
    wf.route(agent, ann)
    def ask(n):
        wf.receive("ask%d" % n)
        return wf.ask(ann, "question %d" % n)
    wf.log("ready")
    answers = wf.parallel([lambda n=n: ask(n) for n in range(5)] +
        [lambda: wf.receive("speak") and agent.run("x").kind])
    wf.log(answers)
    wf.ask(ann, "last question")`)
	c := m.console(t, "run", "w.star", "--id", "one")
	c.Await("ready")
	for _, n := range []string{"0", "1", "2", "3", "4"} {
		m.awf(t, "emit", "one", "ask"+n).exits(0)
		c.Await("question " + n)
	}
	shownAgain := func(question string) {
		eventually(t, question+" is asked", func() bool {
			return strings.HasSuffix(strings.TrimSpace(c.Screen()), question+"\nreply to workflow>")
		})
	}
	c.Type("hal")
	m.awf(t, "emit", "one", "speak").exits(0)
	c.Await("agent -> ann: hello")
	c.Await("agent: answered")
	c.Enter("f typed")
	shownAgain("question 1")
	m.awf(t, "reply", "one", "workflow", "--to", "1.2", "elsewhere").exits(0)
	c.Await("(command): elsewhere")
	shownAgain("question 2")
	c.Press("Enter")
	shownAgain("question 3")
	c.Press("C-d")
	shownAgain("question 4")
	c.Enter("typed")
	c.Await("(terminal): typed")
	for _, id := range []string{"1.3", "1.4"} {
		m.awf(t, "reply", "one", "workflow", "--to", id, "late").exits(0)
	}
	c.Await(`["half typed", "elsewhere", "late", "late", "typed", "answered"]`)
	shownAgain("last question")
	c.Press("C-c")
	c.ends(130)
}
