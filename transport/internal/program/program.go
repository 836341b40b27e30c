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
)

// exitGrace is how long a program may take to leave after EOF, and again after TERM.
const exitGrace = time.Second

const lastWords = 20 * time.Millisecond

// Program is a running program; Read and Write are its stdout and stdin. It keeps
// our process group and terminal, where it may have to ask for a password.
type Program struct {
	cmd                   *exec.Cmd
	stdin, stdout, stderr *os.File
	exited                chan struct{}
	stop                  sync.Once
}

// Start starts argv. The caller must Close it or HangUp.
func Start(argv []string) (*Program, error) {
	p := &Program{cmd: exec.Command(argv[0], argv[1:]...), exited: make(chan struct{})}
	// Pipes of our own, unlike exec's, can still be read after Wait.
	var theirs [3]*os.File
	var errs [3]error
	theirs[0], p.stdin, errs[0] = os.Pipe()
	p.stdout, theirs[1], errs[1] = os.Pipe()
	p.stderr, theirs[2], errs[2] = os.Pipe()
	err := errors.Join(errs[:]...)
	if err == nil {
		p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = theirs[0], theirs[1], theirs[2]
		err = startShielded(p.cmd)
	}
	closeAll(theirs[:]...)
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

// Stderr returns the program's stderr, which must be read.
func (p *Program) Stderr() io.Reader { return p.stderr }

// CloseWrite sends EOF.
func (p *Program) CloseWrite() error { return p.stdin.Close() }

// Wait returns the exit code, which is -1 after a signal.
func (p *Program) Wait() (int, error) {
	<-p.exited
	return p.cmd.ProcessState.ExitCode(), nil
}

// Exited reports whether the program has exited, or does so in a moment.
func (p *Program) Exited() bool {
	select {
	case <-p.exited:
		return true
	case <-time.After(exitGrace):
		return false
	}
}

// Close lets EOF end the program, so that the worker hears of it, and then insists.
func (p *Program) Close() error {
	p.stop.Do(func() {
		closeAll(p.stdin, p.stdout)
		for _, sig := range []os.Signal{syscall.SIGTERM, os.Kill} {
			if !p.Exited() {
				_ = p.cmd.Process.Signal(sig) // it may just have exited
			}
		}
		<-p.exited
		// A child may hold stderr open, but what the program wrote can still be read.
		time.AfterFunc(lastWords, func() { p.stderr.Close() })
	})
	return nil
}

// HangUp is Close for a program that does not end at EOF.
func (p *Program) HangUp() {
	_ = p.cmd.Process.Signal(syscall.SIGHUP) // it may have exited
	p.Close()
}
