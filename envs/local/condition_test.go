//go:build unix

package local

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
)

const (
	racers       = 4
	racersRounds = 15
)

func conditionEnv(t *testing.T) envs.ExecutionEnv {
	t.Helper()
	env, err := New(Options{})
	noError(t, err)
	t.Cleanup(func() { env.Close() })
	return env
}

// addLine adds a line to a file by reading it and writing it back, unless another writer comes between.
func addLine(ctx context.Context, env envs.ExecutionEnv, path, line string) error {
	content, err := os.ReadFile(path)
	digest := envs.Digest(sha256.Sum256(content))
	condition := &envs.Condition{Digest: &digest}
	if err != nil {
		condition = &envs.Condition{Absent: true}
	}
	return env.Write(ctx, path, strings.NewReader(string(content)+line+"\n"), envs.WriteOptions{If: condition})
}

// race is the work of one process of TestRacingProcessesLoseNoWrite.
func race(t *testing.T, path string) {
	if strings.Contains(path, "nolocks") {
		tryFlock = func(*os.File) (bool, error) { return false, syscall.ENOLCK }
	}
	env := conditionEnv(t)
	for done := 0; done < racersRounds; {
		err := addLine(t.Context(), env, path, fmt.Sprint(os.Getpid(), "-", done))
		if !errors.Is(err, envs.ErrChanged) {
			noError(t, err)
			done++
		}
	}
}

func TestRacingProcessesLoseNoWrite(t *testing.T) {
	if path := os.Getenv("AWF_TEST_RACE_FILE"); path != "" {
		race(t, path)
		return
	}
	if testing.Short() {
		t.Skip("it starts many processes")
	}
	for _, name := range []string{"renamed", "linked", "nolocks", "nolocks-linked"} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			paths := []string{filepath.Join(dir, name)}
			if strings.Contains(name, "linked") {
				paths = append(paths, filepath.Join(t.TempDir(), name))
				noError(t, os.WriteFile(paths[0], nil, 0o666))
				noError(t, os.Link(paths[0], paths[1]))
			}
			results := make(chan error)
			for i := range racers {
				cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestRacingProcessesLoseNoWrite$")
				cmd.Env = append(os.Environ(), "AWF_TEST_RACE_FILE="+paths[i%len(paths)])
				cmd.Stderr = os.Stderr
				go func() { results <- cmd.Run() }()
			}
			for range racers {
				if err := <-results; err != nil {
					t.Error(err)
				}
			}

			content, err := os.ReadFile(paths[0])
			noError(t, err)
			if lines := strings.Count(string(content), "\n"); lines != racers*racersRounds {
				t.Errorf("the file has %d lines of %d", lines, racers*racersRounds)
			}
			if left, _ := os.ReadDir(dir); len(left) != 1 {
				t.Errorf("the directory holds %v", left)
			}
		})
	}
}

func TestEditAfterTheLastCheckSurvives(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it needs an exchanging rename")
	}
	env := conditionEnv(t)
	t.Cleanup(func() { beforeSwap = func() {} })
	changes := map[string]func(string, *envs.Condition) error{
		"write": func(path string, c *envs.Condition) error {
			return env.Write(t.Context(), path, strings.NewReader("new"), envs.WriteOptions{If: c})
		},
		"remove": func(path string, c *envs.Condition) error {
			return env.Remove(t.Context(), path, envs.RemoveOptions{If: c})
		},
	}
	for name, change := range changes {
		dir := t.TempDir()
		path := filepath.Join(dir, "file")
		noError(t, os.WriteFile(path, []byte("old"), 0o666))
		info, err := env.Stat(t.Context(), path, envs.StatOptions{})
		noError(t, err)
		beforeSwap = func() {
			noError(t, os.WriteFile(path+"~", []byte("own"), 0o666))
			noError(t, os.Rename(path+"~", path))
		}

		err = change(path, &envs.Condition{Info: &info})
		content, _ := os.ReadFile(path)
		left, _ := os.ReadDir(dir)
		if !errors.Is(err, envs.ErrChanged) || string(content) != "own" || len(left) != 1 {
			t.Errorf("%s: got error %v, content %q and files %v", name, err, content, left)
		}
	}
}

func TestLockFileOfADeadProcessIsTakenOver(t *testing.T) {
	dead := exec.CommandContext(t.Context(), "true")
	noError(t, dead.Run())
	lock := lockFile{fsys: wholeFileSystem{}, path: filepath.Join(t.TempDir(), "a.lock")}
	for pid, want := range map[int]bool{dead.Process.Pid: true, os.Getpid(): false} {
		noError(t, os.WriteFile(lock.path, fmt.Appendf(nil, "%d word %s", pid, hostname()), 0o666))
		lock.removeIfAbandoned()
		unlock, err := lock.try()
		noError(t, err)
		if taken := unlock != nil; taken != want {
			t.Errorf("the lock of process %d was taken: %v, want %v", pid, taken, want)
		}
	}
}

func TestFileThatAProgramKeepsLockedIsWrittenButNotRemoved(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for the lock")
	}
	path := filepath.Join(t.TempDir(), "file")
	noError(t, os.WriteFile(path, nil, 0o666))
	file, err := os.Open(path)
	noError(t, err)
	defer file.Close()
	noError(t, syscall.Flock(int(file.Fd()), syscall.LOCK_EX))
	// With a second name the file is written in place, and so stays locked.
	noError(t, os.Link(path, path+"2"))
	env := conditionEnv(t)
	empty := &envs.Condition{Digest: new(envs.Digest(sha256.Sum256(nil)))}
	written := make(chan error)
	for range 2 {
		go func() { written <- env.Write(t.Context(), path, strings.NewReader("x"), envs.WriteOptions{If: empty}) }()
	}
	if err := env.Remove(t.Context(), path+"2", envs.RemoveOptions{If: empty}); !errors.Is(err, envs.ErrChanged) {
		t.Errorf("removing gave %v, want %v", err, envs.ErrChanged)
	}
	first, second := <-written, <-written
	if (first == nil) == (second == nil) || !errors.Is(errors.Join(first, second), envs.ErrChanged) {
		t.Errorf("the writes gave %v and %v, want one success and one refusal", first, second)
	}
}

func TestVersionLeftAsideHasTwoKinds(t *testing.T) {
	err := fault.Wrap("write", "file", errLeftAside("aside"))
	if envs.KindOf(err) != envs.ErrChanged || !errors.Is(err, envs.ErrExists) ||
		errors.Is(errAppeared, envs.ErrExists) {
		t.Errorf("got %#v", err)
	}
}

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
