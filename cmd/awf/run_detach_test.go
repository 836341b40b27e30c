//go:build unix

package main

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/awf/awf/engine"
	"github.com/awf/awf/runner"
)

func TestDetachedRunIsRefusedInFrontOfTheUser(t *testing.T) {
	t.Parallel()
	m := localMachine(t)
	m.put(t, "w.star", "def main(wf):\n  return nothing\n")
	if _, stderr := m.run(t, "--detach").exits(2); !strings.Contains(stderr, "w.star:2") {
		t.Errorf("stderr is %q", stderr)
	}

	m.put(t, "w.star", "def main(wf):\n  return 1\n")
	m.run(t).exits(0)
	if stdout, stderr := m.run(t, "--detach").exits(2); stdout != "" || !strings.Contains(stderr, "exists already") {
		t.Errorf("stdout is %q, and stderr %q", stdout, stderr)
	}
	if tasks, _ := m.awf(t, "task", "list", "local", "--json").exits(0); tasks != "" {
		t.Errorf("a task is left: %s", tasks)
	}
}

// startDetached starts the run w/one, and stops it when the test ends.
func (m *machine) startDetached(t *testing.T, flags ...string) {
	t.Helper()
	t.Cleanup(func() {
		m.awf(t, "stop", "one").exits(0)
		eventually(t, "the run's task has ended", func() bool {
			tasks, _ := m.awf(t, "task", "list", "local", "--json").exits(0)
			return !strings.Contains(tasks, `"state":"running"`)
		})
	})
	if stdout, stderr := m.run(t, append(flags, "--detach")...).exits(0); stdout != "w/one\n" {
		t.Fatalf("stdout is %q, and stderr %q", stdout, stderr)
	}
}

// notice is what the command of --notify reads.
type notice struct{ Run, Type, Text, Reply, State string }

// notices waits until the file "notices" has n lines, and returns them.
func (m *machine) notices(t *testing.T, n int) []notice {
	t.Helper()
	var lines []string
	eventually(t, "the notifications have come", func() bool {
		content, _ := os.ReadFile(filepath.Join(m.dir, "notices"))
		lines = strings.Split(string(content), "\n")
		return len(lines) > n
	})
	all := make([]notice, len(lines)-1)
	for i := range all {
		must(t, json.Unmarshal([]byte(lines[i]), &all[i]))
	}
	return all
}

func TestDetachedRunNotifiesAndIsAnswered(t *testing.T) {
	t.Parallel()
	eachMachine(t, func(t *testing.T, m *machine) {
		m.put(t, "w.star", `
def main(wf):
  token = wf.secret(wf.env.exec("printf hunter22").stdout)
  return [wf.ask(wf.participant("me"), "Use " + token + "?"), token]
`)
		m.startDetached(t, "--notify", "cat >>notices")
		question := notice{Run: "w/one", Type: "question", Text: "Use ***?", Reply: "awf reply w/one workflow --to 1.1"}
		if got := m.notices(t, 1)[0]; got != question {
			t.Fatalf("the notification is %+v", got)
		}
		stdout, _ := m.awf(t, "wait", "one", "--timeout", "10ms", "--json").exits(124)
		if !strings.Contains(stdout, `"state":"running"`) {
			t.Errorf("after the timeout, stdout is %q", stdout)
		}

		waiting := m.awf(t, "wait", "one").start()
		m.command(t, "sh", "-c", question.Reply+" yes").exits(0)
		if stdout, _ := waiting.exits(0); stdout != `["yes","***"]`+"\n" {
			t.Errorf("stdout is %q", stdout)
		}
		ended := notice{Run: "w/one", Type: "ended", Text: `completed: ["yes","***"]`, State: "completed"}
		if got := m.notices(t, 2); !slices.Equal(got, []notice{question, ended}) {
			t.Errorf("the notifications are %+v", got)
		}
	})
}

func TestWaitPrintsAndExitsAsRunDid(t *testing.T) {
	t.Parallel()
	for body, code := range map[string]int{
		`return {"a": "<b>"}`: 0,
		`pass`:                0,
		`fail("no")`:          1,
		`wf.open("local", sudo=True).exec("true")`: 1,
		`wf.stop("later")`:                         3,
	} {
		t.Run(body, func(t *testing.T) {
			t.Parallel()
			m := localMachine(t)
			m.put(t, "w.star", "def main(wf):\n  "+body+"\n")
			stdout, stderr := m.run(t).exits(code)
			_, stderr, _ = strings.Cut(stderr, "\n") // The first line is progress.
			if out, err := m.awf(t, "wait", "one").exits(code); out != stdout || err != stderr {
				t.Errorf("wait printed %q and %q, but run %q and %q", out, err, stdout, stderr)
			}
		})
	}
}

func TestEveryCommandExitsWith1ForAnIDThatRunsShare(t *testing.T) {
	t.Parallel()
	m := localMachine(t)
	for _, file := range []string{"a.star", "b.star"} {
		m.put(t, file, "def main(wf):\n  pass\n")
		m.awf(t, "run", file, "--id", "same").exits(0)
	}
	for _, command := range []string{"runs", "logs", "inbox", "wait", "stop"} {
		_, stderr := m.awf(t, command, "same").exits(1)
		wantAll(t, stderr, "2 runs have the id same")
	}
	m.awf(t, "wait", "other").exits(2)
	m.awf(t, "stop", "other").exits(3)
}

func TestWaitTellsOfASignal(t *testing.T) {
	t.Parallel()
	for sig, code := range map[syscall.Signal]int{syscall.SIGTERM: 143, syscall.SIGKILL: 125} {
		m := localMachine(t)
		m.put(t, "w.star", "def main(wf):\n  "+longCommand+"\n")
		p := m.run(t).start()
		pid := m.number(t, "pid")
		p.signal(sig)
		if _, stderr := m.awf(t, "wait", "one").exits(code); !strings.Contains(stderr, "go on with: awf run w.star") {
			t.Errorf("after %v, stderr is %q", sig, stderr)
		}
		_ = p.Wait()
		awaitGone(t, pid)
	}
}

func TestStopCancelsARunAndWaitsForItsCleanUp(t *testing.T) {
	t.Parallel()
	eachMachine(t, func(t *testing.T, m *machine) {
		m.put(t, "w.star", "def main(wf):\n  wf.catch(lambda: "+longCommand+")\n")
		stop := func() {
			pid := m.number(t, "pid")
			if stdout, _ := m.awf(t, "stop", "one").exits(0); stdout != "w/one cancelled\n" {
				t.Errorf("stdout is %q", stdout)
			}
			awaitGone(t, pid)
			must(t, os.Remove(filepath.Join(m.dir, "pid")))
		}

		attached := m.run(t, "--notify", "cat >>notices").start()
		stop()
		if _, stderr := attached.exits(1); !strings.Contains(stderr, "stopped by awf stop") {
			t.Errorf("stderr is %q", stderr)
		}
		m.startDetached(t, "--continue")
		stop()
		m.awf(t, "wait", "one").exits(1)
		if got := m.notices(t, 2)[1]; got.State != "cancelled" {
			t.Errorf("the continued run's notification is %+v", got)
		}
		m.awf(t, "stop", "other").exits(3)
		m.awf(t, "wait", "other").exits(2)
	})
}

func TestFailingNotifyOnlyWarns(t *testing.T) {
	t.Parallel()
	m := localMachine(t)
	m.env = append(m.env, "TOKEN=hunter22")
	m.put(t, "w.star", `
def main(wf):
  wf.secret("hunter22")
  return wf.ask(wf.participant("me"), "Well?", timeout = "1ms")
`)
	const warning = "warning: --notify failed: exit code 7: bad token ***\n"
	stdout, stderr := m.run(t, "--notify", "echo bad token $TOKEN; exit 7").exits(0)
	if stdout != "null\n" || strings.Count(stderr, warning) != 2 {
		t.Errorf("stdout is %q, and stderr %q", stdout, stderr)
	}
	if log, _ := m.awf(t, "logs", "one").exits(0); !strings.Contains(log, warning) {
		t.Errorf("the log is %q", log)
	}
}

func TestCommandsReachTheRunOfAGoProgram(t *testing.T) {
	m := localMachine(t)
	t.Setenv("AWF_COORDINATOR_DIR", filepath.Join(t.TempDir(), "sockets"))
	m.env = append(m.env, "AWF_COORDINATOR_DIR="+os.Getenv("AWF_COORDINATOR_DIR"))
	answers := make(chan string, 1)
	ask := func(ctx context.Context, run *engine.Run) (json.RawMessage, error) {
		if err := run.Participant("me"); err != nil {
			return nil, err
		}
		answer, _, _ := run.Ask(ctx, "me", "Well?", 0)
		answers <- answer
		return nil, run.Sleep(ctx, time.Hour)
	}
	results := make(chan engine.Result, 1)
	go func() {
		holders := []engine.Holder{runner.Holder(nil)}
		root := filepath.Join(m.dir, engine.DefaultRoot)
		results <- engine.Execute(t.Context(), ask, engine.Options{Root: root, ID: "one", Holders: holders})
	}()

	eventually(t, "the reply is delivered", func() bool {
		return m.awf(t, "reply", "one", "workflow", "yes").Run() == nil
	})
	if answer := <-answers; answer != "yes" {
		t.Errorf("the answer is %q", answer)
	}
	m.awf(t, "stop", "one").exits(0)
	if result := <-results; result.Ending != engine.Cancelled {
		t.Errorf("the run was %s: %v", result.Ending, result.Err)
	}
}
