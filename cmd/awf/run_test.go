//go:build unix

package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/awf/awf/internal/testkit/testhost"
)

// workflow prepares "awf run" of a main with this body, on the machine.
func (m *machine) workflow(t *testing.T, body ...string) *process {
	file := filepath.Join(t.TempDir(), "flow.star")
	must(t, os.WriteFile(file, []byte("def main(wf):\n  "+strings.Join(body, "\n  ")), 0o600))
	return m.awf(t, "run", file, "--env", m.target)
}

func TestTour(t *testing.T) {
	t.Parallel()
	file, err := filepath.Abs("../../examples/tour.star")
	must(t, err)
	tmp := t.TempDir()
	tour := func(t *testing.T, m *machine) {
		stdout, stderr := m.awf(t, "run", file, "--env", m.target, "--", "sh", "no such program").exits(0)
		var report struct {
			Platform    string
			CPUs        int
			Programs    map[string]string
			RunsScripts bool `json:"tmp_runs_scripts"`
		}
		must(t, json.Unmarshal([]byte(stdout), &report))
		if report.Platform != runtime.GOOS+"/"+runtime.GOARCH || report.CPUs < 1 || !report.RunsScripts ||
			!strings.HasSuffix(report.Programs["sh"], "/sh") || report.Programs["no such program"] != "" {
			t.Errorf("%s%s", stderr, stdout)
		}
		if litter, _ := filepath.Glob(tmp + "/awf-tour*"); litter != nil {
			t.Errorf("the tour left %v", litter)
		}
	}
	t.Run("local", func(t *testing.T) {
		m := localMachine(t)
		m.env = append(m.env, "TMPDIR="+tmp)
		tour(t, m)
	})
	testhost.Each(t, testhost.Options{Env: []string{"TMPDIR=" + tmp}}, func(t *testing.T, h *testhost.Host) {
		tour(t, remoteMachine(t, h))
		if h.Logins() != 1 {
			t.Errorf("the tour logged in %d times", h.Logins())
		}
	})
}

const longCommand = `wf.env.exec("echo $$ >pid; exec sleep 600")`

func TestSignalEndsARun(t *testing.T) {
	t.Parallel()
	eachMachine(t, func(t *testing.T, m *machine) {
		p := m.workflow(t, "wf.catch(lambda: "+longCommand+")").start()
		pid := m.number(t, "pid")
		p.signal(syscall.SIGINT)
		p.exits(130)
		awaitGone(t, pid)
	})
}

func TestLostConnectionStopsARunThatDoesNotResume(t *testing.T) {
	t.Parallel()
	eachHost(t, func(t *testing.T, m *machine) {
		m.env = append(m.env, "AWF_RESUME=0")
		p := m.workflow(t, longCommand).start()
		m.number(t, "pid")
		m.host.Cut()
		if _, stderr := p.exits(3); !strings.Contains(stderr, "flow.star:2:") {
			t.Errorf("stderr is %q", stderr)
		}
	})
}

func TestRunConnectsAgainAfterACaughtLoss(t *testing.T) {
	t.Parallel()
	eachHost(t, func(t *testing.T, m *machine) {
		m.env = append(m.env, "AWF_RESUME=0")
		p := m.workflow(t, "lost = wf.catch(lambda: "+longCommand+")",
			`return [lost.error.kind, wf.env.exists("pid")]`).start()
		m.number(t, "pid")
		m.host.Cut()
		if stdout, _ := p.exits(0); stdout != `["connection_lost",true]`+"\n" || m.host.Logins() != 2 {
			t.Errorf("stdout is %q after %d logins", stdout, m.host.Logins())
		}
	})
}
