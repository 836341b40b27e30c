// Package program runs a program on this machine that carries a byte stream to
// another: ssh, a ProxyCommand, or a command such as docker exec.
package program

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"github.com/awf/awf/internal/proc"
)

// exitGrace is how long a program may take to exit after EOF, and again after SIGTERM.
const exitGrace = time.Second

// Program is a running program; Read and Write are its stdout and stdin. It keeps
// our process group and terminal, where it may have to ask for a password.
type Program struct {
	cmd                   *exec.Cmd
	stdin, stdout, stderr *os.File
	exited                chan struct{}
	stop                  sync.Once
}

// Start starts argv. The caller must end it with Close or HangUp.
func Start(argv []string) (*Program, error) {
	p := &Program{cmd: exec.Command(argv[0], argv[1:]...), exited: make(chan struct{})}

	// Pipes of our own, unlike those of os/exec, can still be read after Wait.
	childStdin, stdin, stdinErr := os.Pipe()
	stdout, childStdout, stdoutErr := os.Pipe()
	stderr, childStderr, stderrErr := proc.OutputPipe() // Close sets a deadline on it.
	p.stdin, p.stdout, p.stderr = stdin, stdout, stderr
	err := errors.Join(stdinErr, stdoutErr, stderrErr)
	if err == nil {
		p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = childStdin, childStdout, childStderr
		err = startIgnoringInterrupts(p.cmd)
	}
	closeAll(childStdin, childStdout, childStderr)
	if err != nil {
		closeAll(p.stdin, p.stdout, p.stderr)
		return nil, fmt.Errorf("cannot start %s: %w", argv[0], err)
	}
	go func() {
		_ = p.cmd.Wait() // ProcessState has the outcome
		close(p.exited)
	}()
	return p, nil
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		file.Close()
	}
}

func (p *Program) Read(b []byte) (int, error)  { return p.stdout.Read(b) }
func (p *Program) Write(b []byte) (int, error) { return p.stdin.Write(b) }

// Stderr returns the program's stderr, which must be read to its end. After Close it ends
// once all that the program wrote has been read, even if a child holds it open.
func (p *Program) Stderr() io.Reader {
	return stderrReader{pipe: p.stderr, reader: proc.NewPipeReader(p.stderr)}
}

// A stderrReader closes its pipe at the end.
type stderrReader struct {
	pipe   *os.File
	reader io.Reader
}

func (r stderrReader) Read(b []byte) (int, error) {
	n, err := r.reader.Read(b)
	if err != nil {
		r.pipe.Close()
	}
	return n, err
}

// CloseWrite sends EOF.
func (p *Program) CloseWrite() error { return p.stdin.Close() }

// Wait returns the exit code, which is -1 after a signal.
func (p *Program) Wait() (int, error) {
	<-p.exited
	return p.cmd.ProcessState.ExitCode(), nil
}

// ExitsSoon waits up to a second for the program to exit, and reports whether it has.
func (p *Program) ExitsSoon() bool {
	select {
	case <-p.exited:
		return true
	case <-time.After(exitGrace):
		return false
	}
}

// Close ends the program and waits for it. It sends EOF first, so that the worker
// at the other end can finish in order, then SIGTERM and at last SIGKILL.
func (p *Program) Close() error {
	p.stop.Do(func() {
		closeAll(p.stdin, p.stdout)
		for _, sig := range []os.Signal{syscall.SIGTERM, os.Kill} {
			if !p.ExitsSoon() {
				_ = p.cmd.Process.Signal(sig) // it may just have exited
			}
		}
		<-p.exited
		_ = p.stderr.SetReadDeadline(time.Now()) // fails only if it has been read to its end
	})
	return nil
}

// Abandon closes the program's input and output, and leaves it running until Close.
func (p *Program) Abandon() { closeAll(p.stdin, p.stdout) }

// HangUp is like Close, but sends SIGHUP first, for a program that ignores EOF.
func (p *Program) HangUp() {
	_ = p.cmd.Process.Signal(hangUp) // it may have exited
	p.Close()
}
