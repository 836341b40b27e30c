//go:build unix

package main

import (
	"bufio"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/awf/awf/internal/testkit/testhost"
)

// onFleet runs awf on pretended hosts: each is a shell here that knows its name, and
// those named dead* cannot be reached.
func (m *machine) onFleet(t *testing.T, args ...string) *process {
	m.put(t, "enter", `NAME=$1; export NAME; shift; case $NAME in dead*) exit 1; esac; exec "$@"`)
	return m.awf(t, append(args, "--via", "sh enter %h")...)
}

func sortedLines(s string) string { return strings.Join(slices.Sorted(strings.Lines(s)), "") }

func TestManyHosts(t *testing.T) {
	t.Parallel()
	m := localMachine(t)
	p := m.onFleet(t, "exec", "h[1-2],dead", "-c", `cat; printf "$NAME"; echo oops >&2; test $NAME = h1`)
	p.Stdin = strings.NewReader("in\n")
	stdout, stderr := p.exits(255)
	if got := sortedLines(stdout); got != "h1: h1\nh1: in\nh2: h2\nh2: in\n" {
		t.Errorf("stdout: %q", got)
	}
	wantAll(t, stderr, "h1: oops\n", "h2: oops\n", "dead: awf: ", "awf: failed on 2 of 3: h2 (1), dead (255)\n")

	m.put(t, "hosts", "\uFEFFh1\r\n# spare\r\n\r\nh2\r\nh3\r\nh1")
	stdout, _ = m.onFleet(t, "exec", "@hosts", "--group", "-c", `test $NAME = h2 && echo odd || echo same`).exits(0)
	if stdout != "== h1,h3\nsame\n== h2\nodd\n" {
		t.Errorf("grouped: %q", stdout)
	}
	stdout, stderr = m.onFleet(t, "exec", "@hosts", "--json", "--parallel", "1", "--fail-fast", "-c",
		`exit $((${NAME#h} - 1))`).exits(1)
	if want := `{"target":"h1","exit_code":0,"stdout":"","stderr":"","error":null}
{"target":"h2","exit_code":1,"stdout":"","stderr":"","error":null}
`; stdout != want {
		t.Errorf("JSON: %s", stdout)
	}
	wantAll(t, stderr, "1 not started")

	m.onFleet(t, "task", "start", "h1", "--wait", "1m", "-c", "true").exits(0)
	stdout, _ = m.onFleet(t, "task", "list", "h1,h2", "--json").exits(0)
	wantAll(t, stdout, `{"target":"h1","id":"b_`, `{"target":"h2","id":"b_`) // they share a home
	stdout, _ = m.onFleet(t, "worker", "status", "h1,h2").exits(0)
	wantAll(t, sortedLines(stdout), "h1: this build", "\nh2: this build")
	m.onFleet(t, "exec", "h1,h2", "-t", "-c", "true").exits(2)
	m.onFleet(t, "exec", "h1,h2", "--group", "--json", "-c", "true").exits(2)
}

func TestFloodingHostsGarbleNoOther(t *testing.T) {
	t.Parallel()
	stdout, _ := localMachine(t).onFleet(t, "exec", "h[1-3]", "-c", `yes "a line of $NAME" | head -n 50000`).exits(0)
	var want strings.Builder
	for i := range 3 {
		want.WriteString(strings.Repeat(fmt.Sprintf("h%d: a line of h%[1]d\n", i+1), 50_000))
	}
	if sortedLines(stdout) != want.String() {
		t.Errorf("%d bytes of garbled lines", len(stdout))
	}
}

func TestClosedStdoutStopsEveryHost(t *testing.T) {
	t.Parallel()
	m := localMachine(t)
	p := m.onFleet(t, "exec", "quiet,loud", "-c", `[ $NAME = loud ] && exec yes; echo $$ >pid; sleep 100`)
	stdout := p.startPiped()
	pid := m.number(t, "pid")
	stdout.Close()
	p.exits(141)
	awaitGone(t, pid)
}

func TestGivingUpOnOneHostKeepsTheOthers(t *testing.T) {
	t.Parallel()
	m := localMachine(t)
	p := m.onFleet(t, "exec", "h[1-3]", "--group", "--parallel", "1", "-c",
		`case $NAME in h1) echo bad; exit 4 ;; h3) echo $$ >pid; sleep 100; esac`).start()
	m.number(t, "pid")
	p.signal(syscall.SIGINT)
	stdout, stderr := p.exits(130)
	wantAll(t, stdout, "== h1\nbad\n== h2\n")
	wantAll(t, stderr, "h1 (4); 1 not finished")
}

func TestSignalEndsManyHostsWithABlockedStdout(t *testing.T) {
	t.Parallel()
	m := localMachine(t)
	p := m.onFleet(t, "exec", "h1,h2", "-c", `yes | head -n 50000; echo $$ >pid`)
	defer p.startPiped().Close()
	m.number(t, "pid")
	p.signal(syscall.SIGTERM)
	p.exits(143)
}

func TestSilentHostDelaysNoOther(t *testing.T) {
	t.Parallel()
	m := openSSHMachine(t, testhost.Options{})
	silent := testhost.InProcess(t, testhost.Options{})
	silent.Stall()
	p := m.awf(t, "exec", silent.Target()+","+m.target, "-o", "ConnectTimeout=600", "--", "echo", "here")
	line, err := bufio.NewReader(p.startPiped()).ReadString('\n')
	must(t, err)
	wantAll(t, line, ": here\n")
	p.signal(syscall.SIGINT)
	p.exits(130)
}
