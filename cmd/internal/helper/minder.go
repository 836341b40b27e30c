//go:build unix

package helper

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/awf/awf/internal/proc"
	"github.com/awf/awf/internal/wfaproto"
)

// lockName is locked with fcntl, whose locks, unlike flock's, name their live holder.
const lockName = "turn"

// Mind is the main of a session's leader. It runs argv without the variables in the
// comma-separated list unset, and returns its exit code.
func Mind(dir, unset string, argv []string) (int, error) {
	parent := os.Getppid()
	// Signals go to the whole session; the minder stays to see the others out.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGTERM, syscall.SIGHUP, syscall.SIGINT, syscall.SIGPIPE)
	lock, err := os.OpenFile(filepath.Join(dir, lockName), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return 1, err
	}
	defer lock.Close()
	_ = unix.FcntlFlock(lock.Fd(), unix.F_SETLK, &unix.Flock_t{Type: unix.F_WRLCK}) // without it, only Evict is blind
	for name := range strings.SplitSeq(unset, ",") {
		_ = os.Unsetenv(name) // an empty name is no variable
	}

	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := cmd.Start(); errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return wfaproto.ProgramNotFound, fmt.Errorf("%s: %w", wfaproto.ProgramNotFoundMessage, err)
	} else if err != nil {
		return 126, err
	}
	go func() {
		for os.Getppid() == parent {
			time.Sleep(100 * time.Millisecond)
		}
		proc.Stop(os.Getpid())
	}()
	_ = cmd.Wait() // ProcessState has the outcome
	proc.Stop(os.Getpid())
	if status := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		return 128 + int(status.Signal()), nil
	}
	return cmd.ProcessState.ExitCode(), nil
}

// Evict stops the turn that runs at the desk in dir, if any, and removes the desk.
func Evict(dir string) error {
	// The name comes from a record, and /tmp is shared: touch only a desk of ours.
	stat, err := os.Lstat(dir)
	if err != nil || !stat.IsDir() || !strings.HasPrefix(filepath.Base(dir), "awf-") || stat.Sys().(*syscall.Stat_t).Uid != uint32(os.Geteuid()) {
		return nil
	}
	if lock, err := os.OpenFile(filepath.Join(dir, lockName), os.O_RDWR, 0); err == nil {
		holder := unix.Flock_t{Type: unix.F_WRLCK}
		if unix.FcntlFlock(lock.Fd(), unix.F_GETLK, &holder) == nil && holder.Type != unix.F_UNLCK && holder.Pid > 1 {
			proc.Stop(int(holder.Pid))
		}
		lock.Close()
	}
	if err := os.Chmod(dir, 0o700); err != nil {
		return err
	}
	return os.RemoveAll(dir)
}
