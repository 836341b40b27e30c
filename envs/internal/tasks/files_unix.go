//go:build unix

package tasks

import (
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/awf/awf/envs"
)

const noFollow = syscall.O_NOFOLLOW | syscall.O_NONBLOCK

// openRegular refuses whatever has been put in place of one of a task's files.
func openRegular(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|noFollow, 0)
	stat, statErr := file.Stat()
	if err != nil {
		stat, statErr = os.Lstat(path)
	}
	if statErr == nil && !stat.Mode().IsRegular() {
		file.Close()
		return nil, failure(envs.ErrInvalid, "%s has been replaced by a %s, which is not read", path, envs.FileInfo{Mode: stat.Mode()}.Kind())
	}
	return file, err
}

// inherit takes over a descriptor from the parent, and keeps it from children,
// which Go does not do by itself.
func inherit(fd int) *os.File {
	syscall.CloseOnExec(fd)
	return os.NewFile(uintptr(fd), "inherited")
}

// handleSignals returns the requests to terminate. Handling the others too keeps
// a task from inheriting that they are ignored.
func handleSignals() <-chan os.Signal {
	terminate := make(chan os.Signal, 1)
	signal.Notify(terminate, syscall.SIGTERM)
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGPIPE)
	return terminate
}

// closeStrays closes what the launcher's own caller left open, such as a shell's
// lock or pipe. All that Go opens is close-on-exec.
func closeStrays() {
	for fd := inheritedFDs; fd < 1024; fd++ {
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err == nil && flags&unix.FD_CLOEXEC == 0 {
			unix.Close(fd)
		}
	}
}

func become(path string, argv, env []string) error { return syscall.Exec(path, argv, env) }

// pipeOutput is a pipe that, like a session.Pty, can be told to end early.
type pipeOutput struct {
	*os.File
	drained int
}

// Drain makes Read end at what has been written, though some process that has left
// the session still holds the pipe.
func (p *pipeOutput) Drain() { _ = p.SetReadDeadline(time.Unix(1, 0)) }

func (p *pipeOutput) Read(b []byte) (int, error) {
	n, err := p.File.Read(b)
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		return n, err
	}
	const morePipeHolds = 1 << 20
	raw, err := p.SyscallConn()
	if err == nil && p.drained < morePipeHolds {
		_ = raw.Control(func(fd uintptr) { n, _ = syscall.Read(int(fd), b) })
	}
	if p.drained += n; n <= 0 {
		return 0, io.EOF
	}
	return n, nil
}
