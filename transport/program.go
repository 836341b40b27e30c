package transport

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

// program is a command that a program on this machine carries to the target.
//
// It stays in our process group and keeps our terminal, where it may have to ask
// for a password.
type program struct {
	cmd                   *exec.Cmd
	stdin, stdout, stderr *os.File
	exited                chan struct{}
	stop                  sync.Once
}

func startProgram(argv []string) (*program, error) {
	p := &program{cmd: exec.Command(argv[0], argv[1:]...), exited: make(chan struct{})}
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

func (p *program) Read(b []byte) (int, error)  { return p.stdout.Read(b) }
func (p *program) Write(b []byte) (int, error) { return p.stdin.Write(b) }
func (p *program) Stderr() io.Reader           { return p.stderr }
func (p *program) closeWrite() error           { return p.stdin.Close() }

func (p *program) wait() (int, error) {
	<-p.exited
	return p.cmd.ProcessState.ExitCode(), nil
}

// Close lets EOF end the program, so that the worker hears of it and an ssh
// that shares its connection with others can finish, and then insists.
func (p *program) Close() error {
	p.stop.Do(func() {
		closeAll(p.stdin, p.stdout, p.stderr)
		for _, sig := range []os.Signal{syscall.SIGTERM, os.Kill} {
			select {
			case <-p.exited:
				return
			case <-time.After(exitGrace):
				_ = p.cmd.Process.Signal(sig) // it may just have exited
			}
		}
		<-p.exited
	})
	return nil
}
