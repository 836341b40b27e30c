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

	"golang.org/x/sys/unix"

	"github.com/awf/awf/internal/proc"
	"github.com/awf/awf/internal/wfaproto"
)

// lockName is locked with fcntl, whose locks, unlike flock's, name their live owner.
const lockName = "turn"

// runTurn runs one turn of the agent whose directory is dir, and must be called in the
// leader of a session. It runs argv without the variables in the comma-separated list
// unset, stops whatever argv leaves in the session, and returns argv's exit code.
//
// If the process that started the turn dies, a guard stops it: see [proc.TurnCommand].
func runTurn(dir, unset string, argv []string) (int, error) {
	// Signals go to the whole session. This process survives them in order to stop the others.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGTERM, syscall.SIGHUP, syscall.SIGINT, syscall.SIGPIPE)
	lock, err := os.OpenFile(filepath.Join(dir, lockName), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return 1, err
	}
	defer lock.Close()
	// The turn can run without the lock, but removeAgentDir then cannot find it.
	_ = unix.FcntlFlock(lock.Fd(), unix.F_SETLK, &unix.Flock_t{Type: unix.F_WRLCK})
	for name := range strings.SplitSeq(unset, ",") {
		_ = os.Unsetenv(name) // an empty name is no variable
	}

	cmd, err := startOnStdio(argv)
	if shell := proc.ShellFallback(err, "", cmd.Path, argv); shell != nil {
		cmd, err = startOnStdio(shell)
	}
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return wfaproto.ProgramNotFound, fmt.Errorf("%s: %w", wfaproto.ProgramNotFoundMessage, err)
	}
	if err != nil {
		return 126, err
	}
	_ = cmd.Wait() // ProcessState has the outcome
	proc.Stop(os.Getpid())
	if status := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		return 128 + int(status.Signal()), nil
	}
	return cmd.ProcessState.ExitCode(), nil
}

// removeAgentDir stops the turn that runs in an agent's directory, if any, and removes
// the directory. It leaves alone anything that is not an agent's directory of this
// user's, because the name comes from a run's record and /tmp is shared.
func removeAgentDir(dir string) error {
	stat, err := os.Lstat(dir)
	if err != nil || !stat.IsDir() || !strings.HasPrefix(filepath.Base(dir), "awf-") {
		return nil
	}
	if stat.Sys().(*syscall.Stat_t).Uid != uint32(os.Geteuid()) {
		return nil
	}

	if lock, err := os.OpenFile(filepath.Join(dir, lockName), os.O_RDWR, 0); err == nil {
		owner := unix.Flock_t{Type: unix.F_WRLCK}
		if unix.FcntlFlock(lock.Fd(), unix.F_GETLK, &owner) == nil && owner.Type != unix.F_UNLCK && owner.Pid > 1 {
			proc.Stop(int(owner.Pid))
		}
		lock.Close()
	}
	if err := os.Chmod(dir, 0o700); err != nil {
		return err
	}
	return os.RemoveAll(dir)
}

// startOnStdio starts argv on this process's streams. It returns the command even with an error.
func startOnStdio(argv []string) (*exec.Cmd, error) {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return cmd, cmd.Start()
}
