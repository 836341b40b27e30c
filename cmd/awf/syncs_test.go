//go:build unix

package main

import (
	"bufio"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"github.com/awf/awf/internal/testkit/testhost"
)

// listedSync is a line of "awf syncs --json".
type listedSync struct {
	ID, Source, Destination, State, Task string
	Conflicts                            []string
	LastPass                             string `json:"last_pass"`
	PID                                  int
}

func (m *machine) syncs(t *testing.T) (listed []listedSync) {
	t.Helper()
	stdout, _ := m.awf(t, "syncs", "--json").exits(0)
	for line := range strings.Lines(stdout) {
		var s listedSync
		must(t, json.Unmarshal([]byte(line), &s))
		listed = append(listed, s)
	}
	return listed
}

// syncSource returns a directory that holds the file f, and has the test's syncs stopped at its end.
func (m *machine) syncSource(t *testing.T) string {
	src := resolvedTempDir(t)
	must(t, os.WriteFile(src+"/f", []byte("first"), 0o600))
	t.Cleanup(func() {
		m.awf(t, "syncs", "stop", "--all").exits(0)
		// A supervisor writes to the home until its task has ended.
		stdout, _ := m.awf(t, "task", "list", "local", "--owner", "sync", "--json").exits(0)
		for _, id := range slices.Compact(taskID.FindAllString(stdout, -1)) {
			m.awf(t, "task", "discard", "local", id).exits(0)
		}
	})
	return src
}

// detachSync prepares a detached sync to dst from the relative path of src.
func (m *machine) detachSync(t *testing.T, src string, flags ...string) *process {
	p := m.awf(t,
		slices.Concat([]string{"sync", ".", m.target + ":" + m.dir + "/dst", "--watch", "--detach"}, flags)...)
	p.Dir = src
	return p
}

func inProcessMachine(t *testing.T) *machine {
	return remoteMachine(t, testhost.InProcess(t, testhost.Options{}))
}

func TestDetachedSyncStartsOnceAndStops(t *testing.T) {
	t.Parallel()
	m := inProcessMachine(t)
	src := m.syncSource(t)
	stdout, stderr := m.detachSync(t, src).exits(0)
	wantAll(t, stdout, "copied (5 bytes)")

	_, again := m.detachSync(t, src).exits(0)
	wantAll(t, again, "is already running")
	_, refused := m.detachSync(t, src, "--delete").exits(1)
	wantAll(t, refused, "with other flags")

	listed := m.syncs(t)
	if len(listed) != 1 {
		t.Fatalf("the syncs are %+v", listed)
	}
	s := listed[0]
	if s.Source != "local:"+src || !strings.HasSuffix(s.Destination, m.dir+"/dst") || s.LastPass == "" {
		t.Errorf("the sync is %+v", s)
	}
	wantAll(t, stderr, "awf syncs stop "+s.ID)
	table, _ := m.awf(t, "syncs").exits(0)
	wantAll(t, table, s.ID, s.Task)
	offered, _ := m.awf(t, "completion", "fish", "--", "syncs", "stop", "").exits(0)
	wantAll(t, offered, s.ID)

	must(t, os.WriteFile(src+"/g", nil, 0o600))
	m.awf(t, "syncs", "flush", m.target).exits(0)
	_, err := os.Stat(m.dir + "/dst/g")
	must(t, err)

	m.awf(t, "syncs", "stop", s.ID).exits(0)
	if listed := m.syncs(t); len(listed) > 0 {
		t.Errorf("after the stop there is still %+v", listed)
	}
	m.awf(t, "task", "wait", "local", s.Task).exits(0)
	_, ended := m.awf(t, "syncs", "flush", s.ID).exits(1)
	wantAll(t, ended, "no running sync has the id")
}

func TestDetachedSyncFailsWithItsFirstPass(t *testing.T) {
	t.Parallel()
	m := localMachine(t)
	m.syncSource(t)
	_, stderr := m.awf(t, "sync", "missing", "dst", "--watch", "--detach").exits(1)
	wantAll(t, stderr, "missing")
	m.awf(t, "sync", ".", "box:dst", "--via", "false", "--watch", "--detach").exits(255)

	tasks, _ := m.awf(t, "task", "list", "local", "--json").exits(0)
	if listed := m.syncs(t); len(listed) > 0 || tasks != "" {
		t.Errorf("they have left %+v and %s", listed, tasks)
	}
}

func TestCommandsSeeTheLatestSave(t *testing.T) {
	t.Parallel()
	m := inProcessMachine(t).holding(t)
	src := m.syncSource(t)
	m.detachSync(t, src).exits(0)

	saves := 0
	check := func(rounds int, read func() string) {
		t.Helper()
		if testing.Short() {
			rounds = 1
		}
		for round := range rounds {
			if round == 0 {
				// This keeps the sync busy, so that it cannot win the race by luck.
				bulk := make([]byte, 12<<20)
				rand.Read(bulk)
				must(t, os.WriteFile(src+"/bulk", bulk, 0o600))
			}
			saves++
			content := fmt.Sprintf("save %04d", saves)
			must(t, os.WriteFile(src+"/f", []byte(content), 0o600))
			wantAll(t, read(), content)
		}
	}
	output := func(args ...string) func() string {
		return func() string {
			stdout, stderr := m.awf(t, append(args, "--", "cat", "dst/f")...).exits(0)
			return stdout + stderr
		}
	}
	check(5, output("exec", m.target))
	m.awf(t, "connect", m.target).exits(0)
	check(40, output("exec", m.target))
	check(5, output("exec", m.target+","+m.target))
	check(5, output("task", "start", m.target, "--wait", "1m"))
	tools := m.agent(t)
	check(20, func() string { return tools.call(t.Context(), "bash", input{"command": "cat dst/f"}) })
}

func TestCommandsWarnOfAFileThatFailed(t *testing.T) {
	t.Parallel()
	m := localMachine(t)
	src := m.syncSource(t)
	m.detachSync(t, src).exits(0)

	// Without --delete, a file does not replace a directory that holds something.
	must(t, os.MkdirAll(m.dir+"/dst/blocked/full", 0o700))
	must(t, os.WriteFile(src+"/blocked", nil, 0o600))
	stdout, stderr := m.script(t, "echo ran").exits(0)
	wantAll(t, stdout+stderr, "ran", "awf: warning: sync s_", "awf task output local b_")
	m.awf(t, "syncs", "flush").exits(1)
	m.agent(t).expect("bash", input{"command": "echo ran"}, `^\[Warning: sync s_.*ran`)

	if _, stderr := m.awf(t, "exec", "local", "--no-flush", "--", "true").exits(0); stderr != "" {
		t.Errorf("with --no-flush: %s", stderr)
	}
}

func TestKilledSyncLeavesNothing(t *testing.T) {
	t.Parallel()
	m := localMachine(t)
	p := m.awf(t, "sync", m.syncSource(t), "dst", "--watch").start()
	eventually(t, "the sync is listed", func() bool { return len(m.syncs(t)) == 1 })
	p.signal(syscall.SIGKILL)
	p.exits(-1)

	_, stderr := m.script(t, "true").exits(0)
	left, err := filepath.Glob(m.dir + "/.local/state/awf/syncs/*/*")
	must(t, err)
	if stderr != "" || len(left) != 1 || filepath.Base(left[0]) != "lock" {
		t.Errorf("it has left %q, and the next command said %q", left, stderr)
	}
}

func TestSuspendedSyncIsListedAndStopped(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for time limits")
	}
	t.Parallel()
	m := localMachine(t)
	p := m.awf(t, "sync", m.syncSource(t), "dst", "--watch").start()
	eventually(t, "the sync is listed", func() bool { return len(m.syncs(t)) == 1 })
	p.signal(syscall.SIGSTOP)
	eventually(t, "the sync is unresponsive", func() bool { return m.syncs(t)[0].State == "unresponsive" })
	m.awf(t, "syncs", "stop", "--all").exits(0)
	p.exits(-1)
}

func TestDetachedSyncAsksForTheLoginFirst(t *testing.T) {
	t.Parallel()
	m := firstContact(t).holding(t)
	src := m.syncSource(t)
	keyboard, terminal, err := pty.Open()
	must(t, err)
	defer keyboard.Close()
	defer terminal.Close()

	p := m.detachSync(t, src, "--ssh", "native", "-o", "BatchMode=no")
	p.ExtraFiles = []*os.File{terminal}
	p.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true, Ctty: 3}
	p.start()
	screen := bufio.NewReader(keyboard)
	var shown string
	for _, exchange := range [][2]string{{"[fingerprint])? ", "yes\r"}, {"id_ed25519: ", "open sesame\r"}} {
		for !strings.HasSuffix(shown, exchange[0]) {
			next, err := screen.ReadByte()
			must(t, err)
			shown += string(next)
		}
		_, err := keyboard.WriteString(exchange[1])
		must(t, err)
	}
	p.exits(0)

	must(t, os.WriteFile(src+"/g", []byte("1\n"), 0o600))
	m.number(t, "dst/g")
}
