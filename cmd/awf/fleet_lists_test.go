//go:build unix

package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// wantList checks the content of a file that --failed-to has written.
func (m *machine) wantList(t *testing.T, name, want string) {
	t.Helper()
	got, err := os.ReadFile(filepath.Join(m.dir, name))
	must(t, err)
	if string(got) != want {
		t.Errorf("%s holds %q, want %q", name, got, want)
	}
}

func TestFailedTargetsAreTriedAgain(t *testing.T) {
	t.Parallel()
	m := localMachine(t)
	m.onFleet(t, "exec", "h[1-4]", "--failed-to", "left", "--parallel", "1", "--fail-fast", "-c",
		`test $NAME != h2`).exits(1)
	m.wantList(t, "left", "h2\nh3\nh4\n")

	p := m.onFleet(t, "exec", "@left", "--failed-to", "left", "--parallel", "1", "-c",
		`test $NAME = h2 || { echo $$ >pid; sleep 100; }`).start()
	m.number(t, "pid")
	m.wantList(t, "left", "h2\nh3\nh4\n")
	p.signal(syscall.SIGINT)
	p.exits(130)
	m.wantList(t, "left", "h3\nh4\n")

	m.onFleet(t, "exec", "@left", "--failed-to", "left", "-c", "true").exits(0)
	m.wantList(t, "left", "")
	m.onFleet(t, "exec", "dead", "--failed-to", "left", "-c", "true").exits(255)
	m.wantList(t, "left", "dead\n")

	m.put(t, "hosts.ini", "[web]\none ansible_host=h1\ntwo ansible_host=h2\n")
	m.onFleet(t, "exec", "@hosts.ini:web", "--failed-to", "left", "-c", "test $NAME = h1").exits(1)
	if stdout, _ := m.onFleet(t, "exec", "@left", "-c", "echo $NAME").exits(0); stdout != "two: h2\n" {
		t.Errorf("the inventory's host was tried again as %q", stdout)
	}

	m.script(t, `{ echo before; awf exec local --failed-to /dev/stdout -- false; echo after; } >log`).exits(0)
	m.wantList(t, "log", "before\nlocal\nafter\n")

	for _, unwritable := range []string{".", "missing/left", "-", ""} {
		stdout, stderr := m.onFleet(t, "exec", "h1,h2", "--failed-to", unwritable, "-c", "echo ran").exits(2)
		wantAll(t, stderr, "--failed-to")
		if stdout != "" {
			t.Errorf("--failed-to %q: the command ran: %q", unwritable, stdout)
		}
	}
}

func TestTasksOnAList(t *testing.T) {
	t.Parallel()
	m := localMachine(t)
	// Each host has a home of its own, and therefore tasks of its own.
	m.put(t, "apart", `export NAME=$1 HOME=$PWD/$1; unset XDG_STATE_HOME AWF_STATE_DIR; shift
		test $NAME != dead && mkdir -p "$HOME" && exec "$@"`)
	task := func(args ...string) *process {
		return m.awf(t, append(append([]string{"task"}, args...), "--via", "sh apart %h")...)
	}

	stdout, _ := task("start", "h1,h2", "--label", "job", "--timeout", "1m", "-c",
		`echo I am $NAME; test $NAME = h1 || sleep 100`).exits(0)
	wantAll(t, stdout, "h1: b_", "h2: b_")
	task("wait", "h1", "job").exits(0)
	eventually(t, "the output of both", func() bool {
		stdout, _ := task("output", "h1,h2", "job").exits(0)
		return sortedLines(stdout) == "h1: I am h1\nh2: I am h2\n"
	})
	stdout, _ = task("stop", "h1,h2", "job").exits(0)
	wantAll(t, stdout, "h1: b_", "h2: b_")

	stdout, stderr := task("wait", "h1,h2,dead", "job", "--json", "--failed-to", "left").exits(255)
	wantAll(t, stdout, `{"target":"h1","id":`, `{"target":"h2","id":`, `"target":"dead"}`)
	if strings.Count(stdout, "\n") != 3 {
		t.Errorf("want one object for each target: %s", stdout)
	}
	wantAll(t, stderr, "failed on 2 of 3: h2 (")
	m.wantList(t, "left", "h2\ndead\n")

	task("output", "h1,h2", "job", "--json", "-f").exits(2)
}

func TestFetchFromAList(t *testing.T) {
	t.Parallel()
	m := localMachine(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/missing" {
			w.WriteHeader(http.StatusNotFound)
		}
		body, _ := io.ReadAll(r.Body) // The comparison below shows a failure.
		fmt.Fprintf(w, "got %s", body)
	}))
	defer server.Close()

	p := m.onFleet(t, "fetch", "h1,h2", server.URL, "-d", "@-")
	p.Stdin = strings.NewReader("this")
	stdout, _ := p.exits(0)
	if got := sortedLines(stdout); got != "h1: got this\nh2: got this\n" {
		t.Errorf("stdout: %q", got)
	}

	stdout, stderr := m.onFleet(t, "fetch", "h1,dead", server.URL+"/missing", "-f", "--json").exits(255)
	wantAll(t, stdout, `{"target":"h1","url":`, `"target":"dead"}`)
	if strings.Count(stdout, "\n") != 2 {
		t.Errorf("want one object for each target: %s", stdout)
	}
	wantAll(t, stderr, "failed on 2 of 2: h1 (22), dead (255)")

	_, stderr = m.onFleet(t, "fetch", "h1,h2", server.URL, "-o", "body").exits(2)
	wantAll(t, stderr, "-o takes one target")
}

func TestAListFitsTheLimitOnOpenFiles(t *testing.T) {
	if testing.Short() {
		t.Skip("it starts many workers")
	}
	t.Parallel()
	m := localMachine(t)
	m.put(t, "enter", `shift; exec "$@"`)
	stdout, stderr := m.script(t,
		`ulimit -n 64; awf exec 'h[1-16]' --via 'sh enter %h' --parallel 16 -- echo here`).exits(0)
	if got := strings.Count(stdout, ": here\n"); got != 16 {
		t.Errorf("%d targets answered: %s", got, stderr)
	}
	wantAll(t, stderr, "allows 2 targets at once, not 16")
}

func TestCopiesOfLargeFilesFitTheLimitOnOpenFiles(t *testing.T) {
	if testing.Short() {
		t.Skip("it copies much data")
	}
	t.Parallel()
	m := localMachine(t)
	m.put(t, "enter", `shift; exec "$@"`)
	// The files differ only in their ends, so all of them are sent as deltas, at the same time.
	content := strings.Repeat("x", 300<<10)
	for i := range 30 {
		for _, dir := range []string{"h1/tree", "h2/tree"} {
			m.put(t, fmt.Sprintf("%s/%d", dir, i), content)
		}
		m.put(t, fmt.Sprintf("tree/%d", i), content+"new")
	}
	m.put(t, "hosts", fmt.Sprintf("ssh://h1%s/h1\nssh://h2%[1]s/h2\n", m.dir))
	m.script(t, `ulimit -n 60; awf sync tree @hosts:tree --via 'sh enter %h'`).exits(0)
	m.script(t, `diff -r tree h1/tree && diff -r tree h2/tree`).exits(0)
}

func TestProgressLineCountsTargetsAndLeavesNoTrace(t *testing.T) {
	t.Parallel()
	m := localMachine(t)
	m.put(t, "enter", `export NAME=$1; shift; exec "$@"`)
	must(t, syscall.Mkfifo(filepath.Join(m.dir, "gate"), 0o600))
	m.put(t, "job", `case $NAME in h1) echo first ;; h2) exit 3 ;; h3) cat gate ;; esac`)
	screen := m.console(t, "exec", "h[1-3]", "--parallel", "1", "--via", "sh enter %h", "--", "sh", "job")
	screen.Await("1 of 3 done, 1 under way, 1 failed")

	m.put(t, "gate", "last\n")
	screen.Await("exit 3")
	wantAll(t, screen.Screen(), "h1: first\nh3: last\nawf: failed on 1 of 3: h2 (3)\n")
	if strings.Contains(screen.Screen(), "under way") {
		t.Errorf("the line is still there:\n%s", screen.Screen())
	}
}
