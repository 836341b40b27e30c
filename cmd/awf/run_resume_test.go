//go:build unix

package main

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/awf/awf/internal/testkit/testhost"
)

const (
	lostNotice = "connection lost; reconnecting"
	awaitGo    = "until [ -e go ]; do sleep 0.02; done"
)

// outageMachine returns a machine for a test that waits for awf to notice an outage.
func outageMachine(t *testing.T) *machine {
	t.Parallel()
	testhost.SkipIfShort(t, "an outage takes seconds to notice")
	return openSSHMachine(t, testhost.Options{})
}

// restartHost ends the host's workers and its connections, as a reboot does.
func (m *machine) restartHost(t *testing.T) {
	t.Helper()
	m.host.Stall()
	for _, pid := range m.host.Workers() {
		must(t, syscall.Kill(pid, syscall.SIGTERM))
		awaitGone(t, pid)
	}
	m.host.Cut()
}

func (m *machine) awaitLogged(t *testing.T, part string) {
	t.Helper()
	eventually(t, "the log holds "+part, func() bool {
		log, _ := os.ReadFile(filepath.Join(m.dir, ".awf/runs/w/one/events.jsonl"))
		return strings.Contains(string(log), part)
	})
}

func TestARunsCommandSurvivesACut(t *testing.T) {
	t.Parallel()
	eachHost(t, func(t *testing.T, m *machine) {
		p := m.workflow(t, `return wf.env.exec("echo 1 >>ran; `+awaitGo+`; cat ran").stdout`).start()
		m.number(t, "ran")
		m.host.Cut()
		m.put(t, "go", "")
		if stdout, _ := p.exits(0); stdout != `"1\n"`+"\n" {
			t.Errorf("got %s", stdout)
		}
	})
}

func TestAnAgentsTurnSurvivesAnOutage(t *testing.T) {
	m := outageMachine(t)
	m.put(t, "agent", `echo 1 >>turns; `+awaitGo+`; echo 1 >sending
		"$AWF_WFA" result "$AWF_CALL_ID" fine; echo $? >code`)
	m.put(t, "w.star", `def main(wf): return wf.agent("a", command="sh agent").run("x").value`)
	p := m.run(t).start()
	m.number(t, "turns")
	m.host.Stall()
	m.awaitLogged(t, lostNotice)
	m.put(t, "go", "")
	m.number(t, "sending")
	m.host.Restore()

	stdout, stderr := p.exits(0)
	log, _ := m.awf(t, "logs", "one").exits(0)
	if stdout != `"fine"`+"\n" || m.line(t, "turns") != "1" || m.line(t, "code") != "0" {
		t.Errorf("got %s\n%s", stdout, log)
	}
	wantOnce(t, log, "result-accepted", lostNotice, "reconnected")
	wantOnce(t, stderr, lostNotice, "reconnected")
}

func wantOnce(t *testing.T, output string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if n := strings.Count(output, part); n != 1 {
			t.Errorf("%q appears %d times in:\n%s", part, n, output)
		}
	}
}

func TestInterruptingARunDuringAnOutageWaitsForNoCleanUp(t *testing.T) {
	m := outageMachine(t)
	m.put(t, "w.star", lingeringAgent)
	p := m.run(t, "--", "wait", "").start()
	m.line(t, "launcher")
	m.host.Stall()
	m.awaitLogged(t, lostNotice)
	p.signal(syscall.SIGINT)
	_, stderr := p.exits(130)
	wantAll(t, stderr, "could not stop the run's tasks", "could not stop an agent", "the link is down")

	m.host.Cut()
	m.put(t, "w.star", "def main(wf): pass")
	m.run(t, "--continue").exits(0)
	awaitGone(t, m.number(t, "task"))
	awaitGone(t, m.number(t, "child"))
}

func TestAContinuedRunFirstEndsItsOldCommands(t *testing.T) {
	m := outageMachine(t)
	m.put(t, "w.star", `def main(wf): wf.env.exec("trap '' TERM; echo $$ >pid; exec sleep 600")`)
	p := m.run(t).start()
	pid := m.number(t, "pid")
	m.host.Stall()
	m.awaitLogged(t, lostNotice)
	for _, guard := range m.host.Guards() { // They die too if the machine loses power.
		must(t, syscall.Kill(guard, syscall.SIGKILL))
	}
	p.signal(syscall.SIGKILL)
	p.exits(-1)
	m.host.Cut()
	must(t, syscall.Kill(pid, 0))

	m.put(t, "w.star", `def main(wf): return wf.env.exec("kill -0 $(cat pid) && echo alive; true").stdout`)
	if stdout, stderr := m.run(t, "--continue", "--resume", "0").exits(0); stdout != `""`+"\n" {
		t.Errorf("got %s%s", stdout, stderr)
	}
	log, _ := m.awf(t, "logs", "one").exits(0)
	wantOnce(t, log, ": connected", ": nothing of an earlier connection is left running")
}

func TestARunStopsIfItsWorkerIsGone(t *testing.T) {
	m := outageMachine(t)
	p := m.workflow(t, longCommand).start()
	m.number(t, "pid")
	m.restartHost(t)
	p.exits(3)
}

const passphrasePrompt = "id_ed25519:"

// promptingConsole starts awf on a terminal, and answers the prompt of its first login.
func (m *machine) promptingConsole(t *testing.T, args ...string) console {
	m.command(t, "ssh-keygen", "-p", "-a", "1", "-P", "", "-N", "sesame", "-f", m.host.IdentityFile).exits(0)
	c := m.console(t, append(args, "--ssh", "native", "-o", "BatchMode=no")...)
	c.Await(passphrasePrompt)
	c.Enter("sesame")
	return c
}

// logInAgain cuts the link, and answers the prompt of the next login.
func (c console) logInAgain() {
	c.t.Helper()
	c.m.host.Cut()
	eventually(c.t, "it asks again", func() bool { return strings.Count(c.Screen(), passphrasePrompt) == 2 })
	c.Enter("sesame")
}

func TestARunsQuestionMakesWayForALogin(t *testing.T) {
	m := outageMachine(t)
	m.put(t, "w.star", `
def main(wf):
    wf.env.exists("x")
    answer = wf.ask(wf.participant("me"), "which?")
    wf.env.write("answer", str(answer) + "\n")`)
	c := m.promptingConsole(t, "run", "w.star", "--env", m.target)
	c.Await("reply to")
	c.logInAgain()
	c.Await("reply to")
	c.Enter("blue")
	if answer := m.line(t, "answer"); !strings.Contains(answer, "blue") || strings.Contains(c.Screen(), "sesame") {
		t.Errorf("the answer is %q, and the screen:\n%s", answer, c.Screen())
	}
	c.ends(0)
}
