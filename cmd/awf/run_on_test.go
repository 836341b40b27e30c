//go:build unix

package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/awf/awf/cmd/awf/internal/runview"
	"github.com/awf/awf/internal/testkit/testhost"
)

// askingWorkflow loads files from beside and above itself, notes its engine's process id, and asks twice.
var askingWorkflow = map[string]string{
	"lib/words.star": "load('more.star', 'MORE')\nQUESTION = 'Ship ' + MORE",
	"lib/more.star":  "MORE = 'it?'",
	"my flows/ask.star": `load("../lib/words.star", "QUESTION")
def main(wf):
    me = wf.participant("me")
    wf.local.exec("echo $PPID > engine.pid")
    first = wf.stage("first", lambda: wf.ask(me, QUESTION))
    second = wf.stage("second", lambda: wf.ask(me, "Really?"))
    return [first, second, wf.receive("built"), wf.args]
`,
	"quick.star":  "def main(wf):\n    return 1",
	"broken.star": "load('missing.star', 'x')\ndef main(wf):\n    return x",
	"rooted.star": "load('/lib/words.star', 'x')\ndef main(wf):\n    return x",
	"fails.star":  "def main(wf):\n    return 1 // 0",
}

// laptop returns a user of m's host who works in a directory that the host does not have as its home.
func laptop(t *testing.T, m *machine) *machine {
	user := *m
	user.dir = resolvedTempDir(t)
	for name, content := range askingWorkflow {
		path := filepath.Join(user.dir, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(t, os.WriteFile(path, []byte(content), 0o600))
	}
	return &user
}

// listedRuns returns what awf runs lists, by name.
func listedRuns(t *testing.T, m *machine, flags ...string) map[string]runview.Summary {
	t.Helper()
	stdout, _ := m.awf(t, append([]string{"runs", "--json"}, flags...)...).exits(0)
	runs := map[string]runview.Summary{}
	for line := range strings.Lines(stdout) {
		var run runview.Summary
		must(t, json.Unmarshal([]byte(line), &run))
		runs[run.Workflow+"/"+run.ID] = run
	}
	return runs
}

func TestRunOnAHostIsAnsweredKilledAndContinued(t *testing.T) {
	t.Parallel()
	eachHost(t, func(t *testing.T, host *machine) {
		m := laptop(t, host)
		awaitQuestion := func(question string, run ...string) {
			stdout, _ := m.awf(t, append([]string{"inbox", "--open", "--wait", "1m"}, run...)...).exits(0)
			wantAll(t, stdout, question)
		}
		stdout, _ := m.awf(t, "run", "my flows/ask.star", "--on", m.target, "--id", "v1", "--", "-a b", "$c").exits(0)
		wantAll(t, stdout, "ask/v1\n")
		if _, err := os.Stat(m.dir + "/.awf/runs/ask"); err == nil {
			t.Error("the record is on the client")
		}
		host.host.Cut()

		awaitQuestion("Ship it?")
		m.awf(t, "reply", "v1", "workflow", "--", "-yes").exits(0)
		awaitQuestion("Really?", "ask/")
		engine, err := os.FindProcess(host.number(t, "engine.pid"))
		must(t, err)
		must(t, engine.Kill())
		awaitGone(t, engine.Pid)
		m.awf(t, "reply", "v1", "workflow", "late").exits(3)

		m.awf(t, "run", "my flows/ask.star", "--continue").exits(0)
		awaitQuestion("Really?", "v1")
		reply := m.awf(t, "reply", "ask/v1", "workflow")
		reply.Stdin = strings.NewReader("sure\n")
		reply.exits(0)
		m.awf(t, "emit", "v1", "built", "17").exits(0)
		stdout, _ = m.awf(t, "logs", "v1", "-f").exits(0)
		if asked := strings.Count(stdout, "Ship it?"); asked != 1 {
			t.Errorf("the first question was asked %d times:\n%s", asked, stdout)
		}

		run := listedRuns(t, m)["ask/v1"]
		if run.On != m.target || run.Attempts != 2 || string(run.Value) != `["-yes","sure",17,["-a b","$c"]]` {
			t.Errorf("got %+v with the value %s", run, run.Value)
		}
		another := laptop(t, host)
		another.awf(t, "runs", "v1").exits(1)
		stdout, _ = another.awf(t, "runs", "v1", "--on", m.target).exits(0)
		wantAll(t, stdout, "completed", "\non         "+m.target+"\n")
	})
}

func TestRunsOfASilentHostAreUnknown(t *testing.T) {
	t.Parallel()
	m := laptop(t, remoteMachine(t, testhost.InProcess(t, testhost.Options{})))
	m.awf(t, "run", "quick.star", "--on", m.target, "--id", "there", "--json").exits(0)
	m.awf(t, "logs", "there", "-f").exits(0)
	m.awf(t, "run", "quick.star", "--id", "here").exits(0)

	m.host.Stall()
	wait := m.awf(t, "wait", "there", "--timeout", "1ms")
	wait.start()
	runs := listedRuns(t, m)
	wait.exits(124)
	if runs["quick/there"].State != "unknown" || runs["quick/here"].State != "completed" {
		t.Errorf("got %+v", runs)
	}
	// The newest run is this machine's, so no host is asked.
	stdout, _ := m.awf(t, "runs", "quick/").exits(0)
	wantAll(t, stdout, "quick/here")
	m.host.Cut()

	must(t, os.WriteFile(m.host.AuthorizedKeys, nil, 0o600))
	m.awf(t, "logs", "there").exits(255)
	stdout, _ = m.awf(t, "reply", "there", "workflow", "yes", "--json").exits(3)
	wantAll(t, stdout, `"unreachable"`)
	_, stderr := m.awf(t, "inbox").exits(0)
	wantAll(t, stderr, "are unknown")
}

func TestRunOnRefusesWhatCannotWork(t *testing.T) {
	t.Parallel()
	m := laptop(t, remoteMachine(t, testhost.InProcess(t, testhost.Options{})))
	_, stderr := m.awf(t, "run", "broken.star", "--on", m.target).exits(2)
	wantAll(t, stderr, "missing.star")
	_, stderr = m.awf(t, "run", "rooted.star", "--on", m.target).exits(2)
	wantAll(t, stderr, "/lib/words.star is an absolute path")
	for _, flag := range []string{"--detach", "--on=" + m.target} {
		piped := m.awf(t, "run", "/dev/stdin", flag)
		piped.Stdin = strings.NewReader(askingWorkflow["quick.star"])
		_, stderr = piped.exits(2)
		wantAll(t, stderr, "not a regular file")
	}
	m.awf(t, "run", "quick.star", "--on", "").exits(2)
	m.awf(t, "run", "quick.star", "--id", "here").exits(0)
	_, stderr = m.awf(t, "run", "quick.star", "--id", "here", "--on", m.target).exits(2)
	wantAll(t, stderr, "quick/here is on this machine")
	_, stderr = m.awf(t, "run", "quick.star", "--continue", "--on", m.target).exits(2)
	wantAll(t, stderr, "quick/here is on this machine")
	if logins := m.host.Logins(); logins != 0 {
		t.Errorf("there were %d logins", logins)
	}

	m.awf(t, "run", "quick.star", "--continue", "--id", "none", "--on", m.target).exits(2)
	m.awf(t, "run", "quick.star", "--id", "there", "--on", m.target).exits(0)
	m.awf(t, "logs", "there", "-f").exits(0)
	_, stderr = m.awf(t, "run", "quick.star", "--id", "there").exits(2)
	wantAll(t, stderr, "quick/there is on "+m.target)
	_, stderr = m.awf(t, "run", "quick.star", "--id", "there", "--on", "local").exits(2)
	wantAll(t, stderr, "quick/there is on "+m.target)

	m.awf(t, "run", "fails.star", "--id", "there").exits(1)
	for _, command := range []string{"runs", "logs", "inbox", "wait", "stop"} {
		_, stderr := m.awf(t, command, "there").exits(1)
		wantAll(t, stderr, "several runs have the id there")
	}
	stdout, _ := m.awf(t, "reply", "there", "workflow", "yes", "--json").exits(1)
	wantAll(t, stdout, `"code":"ambiguous"`, `["quick/there","fails/there"]`)
}

func TestRunWhoseRecordHasGoneFromItsHost(t *testing.T) {
	t.Parallel()
	host := remoteMachine(t, testhost.InProcess(t, testhost.Options{}))
	m := laptop(t, host)
	m.awf(t, "run", "quick.star", "--on", m.target, "--id", "v1").exits(0)
	m.awf(t, "wait", "v1").exits(0)
	must(t, os.RemoveAll(host.dir+"/.awf/runs/quick"))

	if run := listedRuns(t, m)["quick/v1"]; run.State != "unknown" {
		t.Errorf("got %+v", run)
	}
	const pointer = ".awf/runs/.hosts/quick/v1.pointer"
	for _, words := range [][]string{{"wait", "v1"}, {"run", "quick.star", "--continue"}} {
		_, stderr := m.awf(t, words...).exits(2)
		wantAll(t, stderr, "no longer has its record", "delete "+pointer)
	}
	must(t, os.Remove(filepath.Join(m.dir, pointer)))
	m.awf(t, "run", "quick.star", "--id", "v1").exits(0)
}

func TestPointerOfSomebodyElseIsNotFollowed(t *testing.T) {
	t.Parallel()
	m := localMachine(t)
	must(t, os.CopyFS(m.dir+"/.awf/runs/.hosts", os.DirFS("testdata/pointers-1")))
	run := listedRuns(t, m)["deploy/v1"]
	if run.State != "unknown" || run.On != "box" || run.Created.Year() != 2026 {
		t.Errorf("got %+v", run)
	}
	_, stderr := m.awf(t, "logs", "v1").exits(1)
	wantAll(t, stderr, "not made by you")
	if _, err := os.Stat(m.dir + "/followed"); err == nil {
		t.Error("the pointer's command ran")
	}
}

func TestRunOnAHostIsAwaitedAndStopped(t *testing.T) {
	t.Parallel()
	host := remoteMachine(t, testhost.InProcess(t, testhost.Options{}))
	m := laptop(t, host)
	m.awf(t, "run", "fails.star", "--on", m.target, "--id", "f").exits(0)
	_, stderr := m.awf(t, "wait", "f").exits(1)
	wantAll(t, stderr, " "+m.dir+"/fails.star:2")
	wantAll(t, stderr, "awf run "+m.dir+"/fails.star --id f --continue")

	m.awf(t, "run", "my flows/ask.star", "--on", m.target).exits(0)
	m.awf(t, "wait", "ask/", "--timeout", "10ms").exits(124)
	m.awf(t, "stop", "ask/").exits(0)
	stdout, _ := m.awf(t, "runs", "ask/").exits(0)
	wantAll(t, stdout, "cancelled")

	m.awf(t, "worker", "uninstall", m.target).exits(0)
	if left, _ := filepath.Glob(host.dir + "/.cache/awf/*"); len(left) > 0 {
		t.Errorf("uninstalling left %q", left)
	}
}
