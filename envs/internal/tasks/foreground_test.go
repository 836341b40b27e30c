//go:build unix

package tasks

import (
	"errors"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/disk"
	"github.com/awf/awf/internal/proc"
)

// runInForeground also checks that the command leaves no directory in the store.
func runInForeground(t *testing.T, script string) (envs.Task, error) {
	s := Store{dir: t.TempDir()}
	spec := envs.TaskSpec{
		Command: envs.Command{Script: script}, Label: "test", Foreground: &envs.Foreground{Wait: time.Minute},
	}
	must(t, Check(&spec, envs.Info{}))
	program := proc.Spec{Path: "/bin/sh", Argv: []string{"sh", "-c", script}, Dir: s.dir, Env: os.Environ()}
	task, err := s.Run(t.Context(), spec, program, proc.Executable())
	if left, err := s.all(); len(left) > 0 || err != nil {
		t.Errorf("the store holds %v, %v", left, err)
	}
	return task, err
}

// Only the saving of a record syncs anything.
func TestShortCommandHasNoRecord(t *testing.T) {
	task, err := runInForeground(t, "cd b_*; ls")
	if want := "control\nlock\noutput.log\nturn\n"; err != nil || task.Tail != want {
		t.Errorf("its directory held %q, want %q: %v", task.Tail, want, err)
	}
}

func TestCommandThatRemovesItsLogStillHasAnOutcome(t *testing.T) {
	task, err := runInForeground(t, "rm -r b_*; exit 5")
	if err != nil || task.Exit.Code != 5 || task.Reason == "" {
		t.Errorf("got %+v, %v", task, err)
	}
}

// The filter gets only a moment, which a busy machine may let pass, so one success is enough.
func TestOutputOfAFilterThatEndsLastIsKept(t *testing.T) {
	for range 20 {
		task, err := runInForeground(t, "echo hi | { exec 3<&0; { sleep 0.05; cat <&3; } & }")
		must(t, err)
		if task.Tail == "hi\n" {
			return
		}
	}
	t.Error("the output is lost")
}

func TestNothingRunsWithoutLocks(t *testing.T) {
	takeLock = func(*os.File) error { return syscall.ENOLCK }
	defer func() { takeLock = disk.Lock }()
	if _, err := runInForeground(t, "true"); !errors.Is(err, ErrNotStarted) || !errors.Is(err, syscall.ENOLCK) {
		t.Errorf("got %v", err)
	}
}
