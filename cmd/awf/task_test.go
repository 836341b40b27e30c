//go:build unix

package main

import (
	"bufio"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/awf/awf/internal/testkit/testhost"
	"github.com/awf/awf/internal/testkit/workerstest"
)

func (m *machine) task(t *testing.T, verb string, args ...string) *process {
	return m.awf(t, slices.Concat([]string{"task", verb, m.target}, args)...)
}

// startTask starts a script as a task.
func (m *machine) startTask(t *testing.T, script string, flags ...string) (id string) {
	stdout, _ := m.task(t, "start", append(flags, "-c", script)...).exits(0)
	return strings.TrimSpace(stdout)
}

func TestFollowingPrintsEveryByteOnceAcrossCuts(t *testing.T) {
	t.Parallel()
	eachHost(t, func(t *testing.T, m *machine) {
		const lines = 300_000
		id := m.startTask(t, fmt.Sprint("seq ", lines/2, "; read -r _; seq ", lines/2+1, " ", lines))
		p := m.task(t, "output", id, "--all", "-f")
		output := bufio.NewScanner(p.startPiped())
		n := 0
		for output.Scan() {
			n++
			if output.Text() != fmt.Sprint(n) {
				t.Fatalf("line %d is %q", n, output.Text())
			}
			if n == lines/2 {
				m.host.Cut()
				m.task(t, "input", id, "\n").exits(0)
			} else if n%70_000 == 0 {
				m.host.Cut()
			}
		}
		if _, stderr := p.exits(0); n != lines || !strings.Contains(stderr, "reconnected") {
			t.Errorf("got %d lines, and: %s", n, stderr)
		}
	})
}

func TestTaskOutlivesItsWorkerAndItsBuild(t *testing.T) {
	t.Parallel()
	m := openSSHMachine(t, testhost.Options{})
	waiting := m.task(t, "start", "--wait", "1m", "--label", "x", "-c", "echo $$ >pid; cat").start()
	m.number(t, "pid")
	// Every worker of this home is killed, and its file removed.
	m.script(t, `ps -A -ww -o pid= -o args= | while read -r pid args; do
		case $args in "$HOME"/*" serve") [ $pid = $PPID ] || kill -9 $pid ;; esac
	done 2>/dev/null; true`).exits(0)
	stdout, _ := waiting.exits(255)
	m.worker(t, "uninstall").exits(0)

	worker, err := os.ReadFile(workerstest.Path())
	must(t, err)
	other := t.TempDir() + "/worker"
	must(t, os.WriteFile(other, append(worker, 0), 0o700))
	m.env = append(m.env, "AWF_WORKER="+other)
	m.task(t, "input", "x", "still here").exits(0)
	list, _ := m.task(t, "list").exits(0)
	wantAll(t, list, strings.TrimSpace(stdout)+"  running")
	eventually(t, "the input comes back", func() bool {
		output, _ := m.task(t, "output", "x").exits(0)
		return output == "still here"
	})
	m.task(t, "stop", "x").exits(0)
	awaitGone(t, m.number(t, "pid"))
}

func TestInterruptDuringTheWaitStopsTheTask(t *testing.T) {
	t.Parallel()
	eachMachine(t, func(t *testing.T, m *machine) {
		p := m.task(t, "start", "--wait", "1m", "-c", "echo $$ >pid; sleep 600").start()
		pid := m.number(t, "pid")
		p.signal(syscall.SIGINT)
		p.exits(130)
		awaitGone(t, pid)
	})
}

func TestKeptShellComesBackWithItsScreenAndState(t *testing.T) {
	t.Parallel()
	eachMachine(t, func(t *testing.T, m *machine) {
		first := m.shell(t, "--keep", "work")
		first.Enter(`kept=value; printf '\033[c'; echo "ear""lier"; read -r answer`)
		first.Await("earlier")
		first.Press("Enter")
		first.Enter(`sh -c 'trap "echo re\"\"drawn; exit" WINCH; echo wait""ing; while :; do sleep 0.05; done'`)
		first.Await("waiting")
		first.Press(`C-\`)
		first.Await("detached")
		first.ends(0)

		second := m.shell(t, "--keep", "work")
		second.Await("earlier")
		second.Await("redrawn")
		if m.host != nil {
			m.host.Cut()
		}
		eventually(t, "the shell answers", func() bool {
			second.Enter(`echo "<$kept>"`)
			return strings.Contains(second.Screen(), "<value>")
		})
		second.Type("~.")
		second.Await("detached")
		second.ends(0)

		// Without resuming, a new connection takes the place of the lost one.
		third := m.console(t, "task", "attach", m.target, "work", "--resume", "0")
		third.Await("<value>")
		if m.host != nil {
			m.host.Cut()
		}
		eventually(t, "the shell answers", func() bool {
			third.Enter(`echo "[$kept]"`)
			return strings.Contains(third.Screen(), "[value]")
		})
		third.Enter("exit 4")
		third.Await("exit 4, restored")
	})
}
