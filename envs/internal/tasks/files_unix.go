//go:build unix

package tasks

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/internal/proc"
)

const noFollow = syscall.O_NOFOLLOW | syscall.O_NONBLOCK

// openRegular opens one of a task's files for reading. It refuses anything else that has
// been put in its place, such as a symbolic link or a FIFO.
func openRegular(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|noFollow, 0)
	if err != nil {
		if stat, statErr := os.Lstat(path); statErr == nil && !stat.Mode().IsRegular() {
			return nil, notRegular(path, stat.Mode())
		}
		return nil, err
	}
	if stat, err := file.Stat(); err == nil && !stat.Mode().IsRegular() {
		file.Close()
		return nil, notRegular(path, stat.Mode())
	}
	return file, nil
}

func notRegular(path string, mode fs.FileMode) error {
	kind := envs.FileInfo{Mode: mode}.Kind()
	return fault.New(envs.ErrInvalid, "%s has been replaced by a %s, which is not read", path, kind)
}

// inherit takes over a descriptor from the parent, and keeps it from children,
// which Go does not do by itself.
func inherit(fd int) *os.File {
	syscall.CloseOnExec(fd)
	return os.NewFile(uintptr(fd), "inherited")
}

// handleSignals returns a channel that receives TERM. It catches and drops HUP, INT,
// QUIT and PIPE, because a task would inherit them as ignored if they were ignored.
func handleSignals() <-chan os.Signal {
	terminate := make(chan os.Signal, 1)
	signal.Notify(terminate, syscall.SIGTERM)
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGPIPE)
	return terminate
}

func execProgram(path string, argv, env []string) error {
	err := syscall.Exec(path, argv, env)
	if shell := proc.ShellFallback(err, "", path, argv); shell != nil {
		return syscall.Exec(shell[0], shell, env)
	}
	return err
}

// pipeOutput is a pipe that, like a [proc.Pty], can be told to end early.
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
	const drainLimit = 1 << 20 // No pipe holds more.
	raw, err := p.SyscallConn()
	if err == nil && p.drained < drainLimit {
		_ = raw.Control(func(fd uintptr) { n, _ = syscall.Read(int(fd), b) })
	}
	p.drained += n
	if n <= 0 {
		return 0, io.EOF
	}
	return n, nil
}

// discardRest leaves a reader on the pipe for as long as any process can write to it. Such a
// process would otherwise die of SIGPIPE when the supervisor exits. It must follow Drain.
func (p *pipeOutput) discardRest() {
	raw, err := p.SyscallConn()
	if err != nil {
		return
	}
	ended := false
	_ = raw.Control(func(fd uintptr) {
		n, err := syscall.Read(int(fd), make([]byte, 1))
		ended = n == 0 && err == nil
		_ = syscall.SetNonblock(int(fd), false)
	})
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return
	}
	defer null.Close()
	if !ended {
		// A shell gives a background command the null device as input, unless it is redirected.
		_ = startOrphan([]*os.File{null, null, null, p.File}, "cat <&3") // The command's outcome stands.
	}
}
