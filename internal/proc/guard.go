//go:build unix

package proc

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strconv"
	"sync"
	"time"
)

// guardAfter spares a process that runs one short command the cost of starting a guard.
const guardAfter = 20 * time.Millisecond

// guard is this process's link to the one that stops its sessions if it is killed.
var guard struct {
	sync.Mutex
	argv     func() []string // nil unless guarding is on
	lifeline *os.File
	guarded  map[int]bool
	busy     bool // a session has been started before
}

// GuardSessions has the sessions that this process starts stopped if it dies without
// doing so. The program must answer the helper command "sweep" by calling [Guard].
func GuardSessions() {
	argv := func() []string { return []string{Executable(), HelperPrefix + "sweep"} }
	guard.Lock()
	defer guard.Unlock()
	guard.argv, guard.guarded = argv, map[int]bool{}
}

func guarding() bool {
	guard.Lock()
	defer guard.Unlock()
	return guard.argv != nil
}

// watch enrols l with the guard: at once, unless it is the first session.
func (l *Leader) watch() {
	guard.Lock()
	first := !guard.busy
	guard.busy = true
	guard.Unlock()
	if first {
		time.AfterFunc(guardAfter, l.enrol)
	} else {
		l.enrol()
	}
}

func (l *Leader) enrol() {
	l.mu.Lock()
	defer l.mu.Unlock()
	guard.Lock()
	defer guard.Unlock()
	if l.reaped || guard.argv == nil {
		return
	} else if guard.lifeline == nil {
		startGuard()
	}
	guard.guarded[l.pid] = true
	fmt.Fprintln(guard.lifeline, l.pid)
}

// unwatch must come before the leader's id can be given to another.
func (l *Leader) unwatch() {
	guard.Lock()
	defer guard.Unlock()
	if guard.guarded[l.pid] {
		delete(guard.guarded, l.pid)
		fmt.Fprintln(guard.lifeline, -l.pid)
	}
}

// startGuard does its best: a command is not refused for want of a guard.
func startGuard() {
	watched, lifeline, err := os.Pipe()
	if err != nil {
		return
	}
	defer watched.Close()
	null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if guard.lifeline = lifeline; err != nil {
		return
	}
	defer null.Close()
	argv := guard.argv()
	_, _ = spawn(Spec{Path: argv[0], Argv: argv, Dir: "/", Files: []*os.File{watched, null, null}}, false) // it outlives us
}

// Guard reads the ids of sessions, negated once they are over, and at the end of
// its input stops those that are left.
func Guard(lifeline io.Reader) {
	open := map[int]bool{}
	for lines := bufio.NewScanner(lifeline); lines.Scan(); {
		if id, _ := strconv.Atoi(lines.Text()); id > 1 {
			open[id] = true
		} else {
			delete(open, -id)
		}
	}
	var stopping sync.WaitGroup
	for id := range open {
		stopping.Go(func() { Stop(id) })
	}
	stopping.Wait()
}
