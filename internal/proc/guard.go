//go:build unix

package proc

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strconv"
	"sync"
	"syscall"
)

// dismissal is the byte that tells a guard to exit without ending any session.
//
// Everything else on a guard's pipe is a line that holds a session's id, negated once
// the session is over. This format and the guard's two commands must not change: a
// supervisor that outlives an upgrade starts the new program as its guard.
const dismissal = 1

// A Guard is a process that ends this process's sessions if this process dies without
// doing so. It reads a pipe that only this process can write to, so it sees the end
// of its input however this process dies.
type Guard struct {
	pid  int
	pipe *os.File
}

// StartKillingGuard starts a guard that kills one session at once, without a TERM.
// The guard keeps lock open until it exits, so whoever finds the lock free knows that
// the session is gone. The caller must call [Guard.Dismiss].
func StartKillingGuard(helper string, session int, lock *os.File) (*Guard, error) {
	argv := []string{helper, HelperPrefix + "guard", strconv.Itoa(session)}
	return startGuard(argv, os.Environ(), lock)
}

// startStoppingGuard starts a guard that calls [Stop] on the sessions that are added to it.
func startStoppingGuard(helper string) (*Guard, error) {
	return startGuard([]string{helper, HelperPrefix + "sweep"}, nil)
}

func startGuard(argv, env []string, keepOpen ...*os.File) (*Guard, error) {
	null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		return nil, err
	}
	defer null.Close()
	input, pipe, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer input.Close()

	files := append([]*os.File{input, null, null}, keepOpen...)
	pid, err := spawn(Spec{Path: argv[0], Argv: argv, Env: env, Dir: "/", Files: files}, false)
	if err != nil {
		pipe.Close()
		return nil, err
	}
	return &Guard{pid: pid, pipe: pipe}, nil
}

func (g *Guard) add(session int) { fmt.Fprintln(g.pipe, session) }

func (g *Guard) remove(session int) { fmt.Fprintln(g.pipe, -session) }

// Dismiss makes the guard exit without ending any session, and waits until it has.
func (g *Guard) Dismiss() {
	wait := g.BeginDismissal()
	wait()
}

// BeginDismissal is like [Guard.Dismiss], but returns as soon as the guard can no longer end a
// session. The caller must call wait, which returns once the guard has exited.
func (g *Guard) BeginDismissal() (wait func()) {
	_, _ = g.pipe.Write([]byte{dismissal}) // This fails only if the guard is already gone.
	g.pipe.Close()
	return func() {
		_, _ = reap(g.pid) // A guard's exit status says nothing.
	}
}

// RunGuard is the main function of a guard. When pipe ends, it calls end on every
// session that is not over, whether it is among sessions or was named on the pipe.
func RunGuard(pipe io.Reader, end func(session int), sessions ...int) {
	// A signal that kills the guarded process must not kill its guard as well.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGTERM, syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT)

	open := map[int]bool{}
	for _, id := range sessions {
		open[id] = true
	}
	input := bufio.NewReader(pipe)
	for {
		if next, err := input.Peek(1); err == nil && next[0] == dismissal {
			return
		}
		var id int
		if _, err := fmt.Fscanln(input, &id); err != nil {
			break
		}
		if id > 1 {
			open[id] = true
		} else {
			delete(open, -id)
		}
	}

	var ending sync.WaitGroup
	for id := range open {
		ending.Go(func() { end(id) })
	}
	ending.Wait()
}
