//go:build unix

package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/awf/awf/internal/testkit/testhost"
)

// TestTranscripts runs testdata/targets/*.txtar against local and each SSH server,
// and testdata/offline/*.txtar once. Beyond testscript's own, a transcript has:
//
//	$TARGET            the machine under test
//	$THERE             an empty directory on it
//	$OWN               a word that no other script uses
//	$SHORT             a directory here whose path leaves room for a socket; scripts share it
//	[remote]           the condition that it is not local
//	exits CODE awf ... a command that must exit with CODE
func TestTranscripts(t *testing.T) {
	t.Parallel()
	t.Run("offline", func(t *testing.T) { transcripts(t, localMachine(t), "testdata/offline") })
	eachMachine(t, func(t *testing.T, m *machine) { transcripts(t, m, "testdata/targets") })
}

func transcripts(t *testing.T, m *machine, dir string) {
	short := testhost.ShortDir(t)
	testscript.Run(t, testscript.Params{
		Dir:  dir,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
		Setup: func(env *testscript.Env) error {
			there, err := os.MkdirTemp(m.dir, "there")
			env.Vars = append(env.Vars, m.env...)
			env.Setenv("TARGET", m.target)
			env.Setenv("THERE", there)
			env.Setenv("OWN", filepath.Base(there))
			env.Setenv("SHORT", short)
			return err
		},
		Condition: func(name string) (bool, error) {
			if name != "remote" {
				return false, errors.New("unknown condition")
			}
			return m.host != nil, nil
		},
	})
}

func exits(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		ts.Fatalf("usage: exits CODE PROGRAM [ARGS...]")
	}
	want, err := strconv.Atoi(args[0])
	ts.Check(err)
	got := 0
	err = ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if got != want {
		ts.Fatalf("exit code %d, want %d", got, want)
	}
}
