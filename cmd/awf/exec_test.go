//go:build unix

package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/awf/awf/cmd/awf/internal/foreground"
	"github.com/awf/awf/internal/testkit/testhost"
)

func noise(size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return string(data)
}

func TestAnyBytesSurvive(t *testing.T) {
	t.Parallel()
	eachMachine(t, func(t *testing.T, m *machine) {
		words := []string{
			"", "--", "-c", "a b", "$HOME `id` *", "'\"\\\n", strings.ReplaceAll(noise(8<<10), "\x00", ""),
		}
		argv := append([]string{"exec", m.target, "--", "sh", "-c", `printf '%s\0' "$@"`, "sh"}, words...)
		if got, _ := m.awf(t, argv...).exits(0); got != strings.Join(words, "\x00")+"\x00" {
			t.Errorf("argv arrived as %.200q", got)
		}

		data := noise(600 << 10)
		p := m.script(t, "tee copy; cat copy >&2")
		p.Stdin = strings.NewReader(data)
		if stdout, stderr := p.exits(0); stdout != data || stderr != data {
			t.Errorf("%d bytes came back changed: %d on stdout, %d on stderr", len(data), len(stdout), len(stderr))
		}

		encoded, _ := m.awf(t, "exec", m.target, "--json", "--", "cat", "copy").exits(0)
		var report foreground.Report
		must(t, json.Unmarshal([]byte(encoded), &report))
		if string(report.StdoutBytes) != data {
			t.Errorf("--json changed the output")
		}
	})
}

func TestBackgroundChildIsNotWaitedFor(t *testing.T) {
	t.Parallel()
	eachMachine(t, func(t *testing.T, m *machine) {
		if got, _ := m.script(t, "sleep 60 & echo $! >pid; echo ok").exits(0); got != "ok\n" {
			t.Errorf("stdout is %q", got)
		}
		if err := syscall.Kill(m.number(t, "pid"), syscall.SIGKILL); err != nil {
			t.Errorf("the child did not outlive awf: %v", err)
		}
	})
}

func TestSlowReaderHoldsTheCommandBack(t *testing.T) {
	t.Parallel()
	testhost.SkipIfShort(t, "it moves a lot of data")
	const mebibytes = 96
	eachMachine(t, func(t *testing.T, m *machine) {
		p := m.script(t, fmt.Sprintf("i=0; while [ $((i += 1)) -le %d ]; "+
			"do echo $i >count; head -c 1048576 /dev/zero; done", mebibytes))
		stdout := p.startPiped()
		written := -1
		for written != m.number(t, "count") {
			written = m.number(t, "count")
			time.Sleep(200 * time.Millisecond) // Being slow is this reader's job.
		}
		if written > mebibytes/2 {
			t.Errorf("%d MiB were buffered for a reader that took none", written)
		}
		if n, err := io.Copy(io.Discard, stdout); n != mebibytes<<20 || err != nil {
			t.Errorf("read %d bytes, %v; want %d", n, err, mebibytes<<20)
		}
		p.exits(0)
	})
}

func TestBlockedStdinDoesNotHoldTheExit(t *testing.T) {
	t.Parallel()
	eachMachine(t, func(t *testing.T, m *machine) {
		p := m.script(t, "exit 4")
		_, err := p.StdinPipe()
		must(t, err)
		p.exits(4)
	})
}

func TestUnreadableStdinIsNotEOF(t *testing.T) {
	t.Parallel()
	eachMachine(t, func(t *testing.T, m *machine) {
		dir, err := os.Open(m.dir)
		must(t, err)
		defer dir.Close()
		p := m.script(t, "cat && echo complete")
		p.Stdin = dir
		if stdout, stderr := p.exits(255); stdout != "" || !strings.Contains(stderr, "is a directory") {
			t.Errorf("stdout %q, stderr %q", stdout, stderr)
		}
	})
}

func TestWriteOnlyStdinIsEmpty(t *testing.T) {
	t.Parallel()
	m := localMachine(t)
	m.command(t, "sh", "-c", "awf exec local -- cat 0>/dev/null").exits(0)
}

func TestClosedStdoutEndsTheCommand(t *testing.T) {
	t.Parallel()
	eachMachine(t, func(t *testing.T, m *machine) {
		p := m.script(t, "trap '' PIPE; echo $$ >pid; while :; do echo y; done 2>/dev/null")
		stdout := p.startPiped()
		pid := m.number(t, "pid")
		stdout.Close()
		if _, stderr := p.exits(141); stderr != "" {
			t.Errorf("stderr is %q", stderr)
		}
		awaitGone(t, pid)
	})
}

// startReady starts a script that prints "ready", and returns its further output.
// Until that has come through, awf may not know that the command runs, and a
// Ctrl-C would be its own.
func (p *process) startReady() io.Reader {
	p.t.Helper()
	stdout := bufio.NewReader(p.startPiped())
	if line, err := stdout.ReadString('\n'); strings.TrimSpace(line) != "ready" {
		p.t.Fatalf("the first line is %q, %v", line, err)
	}
	return stdout
}

func TestInterruptReachesTheCommand(t *testing.T) {
	t.Parallel()
	eachMachine(t, func(t *testing.T, m *machine) {
		p := m.script(t, "trap 'echo caught; exit 9' INT; echo ready; while :; do sleep 0.1; done")
		stdout := p.startReady()
		p.signal(syscall.SIGINT)
		if rest, err := io.ReadAll(stdout); string(rest) != "caught\n" {
			t.Errorf("stdout is %q, %v", rest, err)
		}
		p.exits(9)
	})
}

func TestSecondInterruptStopsTheCommand(t *testing.T) {
	t.Parallel()
	eachMachine(t, func(t *testing.T, m *machine) {
		p := m.script(t, "trap 'echo 1 >caught' INT; echo $$ >pid; echo ready; while :; do sleep 0.1; done")
		p.startReady()
		pid := m.number(t, "pid")
		p.signal(syscall.SIGINT)
		m.number(t, "caught")
		p.signal(syscall.SIGINT)
		p.exits(130)
		awaitGone(t, pid)
	})
}

func TestSignalStopsTheCommandWhileStdoutIsBlocked(t *testing.T) {
	t.Parallel()
	for _, sig := range []syscall.Signal{syscall.SIGTERM, syscall.SIGHUP} {
		eachMachine(t, func(t *testing.T, m *machine) {
			p := m.script(t, "yes & echo $! >pid; wait")
			_, err := p.startPiped().Read(make([]byte, 1))
			must(t, err)
			pid := m.number(t, "pid")
			p.signal(sig)
			p.exits(128 + int(sig))
			awaitGone(t, pid)
		})
	}
}

func TestKilledClientLeavesNoCommand(t *testing.T) {
	t.Parallel()
	eachHost(t, func(t *testing.T, m *machine) {
		p := m.script(t, "sleep 600 & echo $! >pid; wait").start()
		pid := m.number(t, "pid")
		p.signal(syscall.SIGKILL)
		p.exits(-1)
		awaitGone(t, pid)
	})
}

func TestCutConnectionSaysTheCommandMayHaveRun(t *testing.T) {
	t.Parallel()
	eachHost(t, func(t *testing.T, m *machine) {
		p := m.script(t, "echo $$ >pid; exec sleep 600").start()
		pid := m.number(t, "pid")
		m.host.Cut()
		_, stderr := p.exits(255)
		wantError(t, stderr, "127.0.0.1", "may have run")
		awaitGone(t, pid)
	})
}

func TestInterruptReachesATerminalWithoutAKeyboard(t *testing.T) {
	t.Parallel()
	eachMachine(t, func(t *testing.T, m *machine) {
		p := m.awf(t, "exec", m.target, "-t", "-c", "trap 'exit 9' INT; echo ready; while :; do sleep 0.1; done")
		p.startReady()
		p.signal(syscall.SIGINT)
		p.exits(9)
	})
}

func TestKilledParentLeavesNoCommand(t *testing.T) {
	t.Parallel()
	eachMachine(t, func(t *testing.T, m *machine) {
		// The parent is awf itself, or the worker. It starts its guard after a moment.
		p := m.script(t,
			`echo $$ >pid; until ps -A -o ppid= -o args= | grep -q "^ *$PPID .*helper:[s]weep$"; do sleep 0.02; done
			sleep 0.1; kill -KILL $PPID; exec sleep 600`).start()
		awaitGone(t, m.number(t, "pid"))
		_ = p.Wait()
	})
}
