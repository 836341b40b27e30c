//go:build unix

package main

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/awf/awf/internal/testkit/testhost"
	"github.com/awf/awf/internal/testkit/workerstest"
)

func TestTerminalThroughAJumpHostWithAMasterIsGuardedAndResumes(t *testing.T) {
	t.Parallel()
	r := jumpRoute(t, "--ssh", "openssh")
	config, err := os.ReadFile(r.host.ConfigFile)
	must(t, err)
	control := "Host " + r.edge.Alias + "\nControlPath " + filepath.Join(testhost.ShortDir(t), "master") + "\nHost *\n"
	must(t, os.WriteFile(r.host.ConfigFile, append([]byte(control), config...), 0o600))
	r.startMaster(t, r.edge.Alias)

	awf := r.awf(t, slices.Concat([]string{"exec", "-t", r.target, "--worker-path", workerstest.Path()}, r.flags,
		[]string{"-c", `echo ready; read -r line; echo "got $line"; exec sleep 600`})...)
	tmux := testhost.StartTmux(t, r.dir, r.env, awf.Args...)
	tmux.Await("ready")
	if len(r.host.Guards()) == 0 {
		t.Errorf("there is no guard: %s", tmux.Screen())
	}
	r.edge.Silence()
	tmux.Enter("keys")
	tmux.Await("got keys")
	tmux.HangUp()
	r.awaitNothingLeft(t)
}
