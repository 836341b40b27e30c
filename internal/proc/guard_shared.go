//go:build unix

package proc

import (
	"sync"
	"time"
)

// guardAfter spares a process that runs one short command the cost of starting a guard.
const guardAfter = 20 * time.Millisecond

// shared is the one guard of all the sessions that this process starts.
var shared struct {
	sync.Mutex
	enabled bool
	used    bool   // a session has been started before
	guard   *Guard // nil until a session needs it
}

// GuardSessions arranges that the sessions which this process starts are stopped if it
// dies without stopping them. The program must run the helper commands itself.
func GuardSessions() {
	shared.Lock()
	defer shared.Unlock()
	shared.enabled = true
}

func guardingSessions() bool {
	shared.Lock()
	defer shared.Unlock()
	return shared.enabled
}

// scheduleGuard adds l to the shared guard: after guardAfter if it is this process's
// first session, and otherwise at once.
func (l *Leader) scheduleGuard() {
	shared.Lock()
	first := !shared.used
	shared.used = true
	shared.Unlock()

	if first {
		time.AfterFunc(guardAfter, l.joinSharedGuard)
		return
	}
	l.joinSharedGuard()
}

func (l *Leader) joinSharedGuard() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.reaped {
		return
	}

	shared.Lock()
	defer shared.Unlock()
	if shared.guard == nil {
		guard, err := startStoppingGuard(Executable())
		if err != nil {
			return // A command is not refused for lack of a guard.
		}
		shared.guard = guard
	}
	shared.guard.add(l.pid)
	l.unguard = func() { shared.guard.remove(l.pid) }
}
