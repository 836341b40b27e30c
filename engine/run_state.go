package engine

import (
	"context"
	"sync"

	"github.com/awf/awf/engine/internal/messaging"
)

// runState is what the workflow, its agents' requests and its holders all read and change.
//
// Its fields, and every method but view, update and waitUntil, may be used only within a
// function passed to one of those three. Such a function must not wait for the disk, since
// that would stall every agent. It logs with [journal.append], and whoever then acts on the
// change outside the engine calls [journal.sync] first.
type runState struct {
	journal *journal

	mu      sync.Mutex
	changed chan struct{} // closed and replaced by each update

	agents     map[string]*Agent
	operations map[string]*operation // by call id

	router    messaging.Router
	routes    map[*messaging.Route]routeSettings
	deadlines map[*messaging.Message]questionDeadline
	published []Event // the events that holders receive, in order

	nudges int // counts the calls of [Port.Nudge]
}

func newRunState(j *journal) *runState {
	s := &runState{
		journal:    j,
		changed:    make(chan struct{}),
		agents:     map[string]*Agent{},
		operations: map[string]*operation{},
		routes:     map[*messaging.Route]routeSettings{},
		deadlines:  map[*messaging.Message]questionDeadline{},
	}
	s.router = messaging.Router{Attempt: j.attempt, Record: s.recordMessage, Ended: s.questionEnded}
	return s
}

// view calls read with the state locked.
func (s *runState) view(read func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	read()
}

// update calls change with the state locked, and then wakes the callers of waitUntil.
func (s *runState) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	close(s.changed)
	s.changed = make(chan struct{})
}

// waitUntil returns nil once condition, which it calls with the state locked, is true.
// If ctx ends first, it returns the cause.
func (s *runState) waitUntil(ctx context.Context, condition func() bool) error {
	for {
		s.mu.Lock()
		met := condition()
		changed := s.changed
		s.mu.Unlock()
		if met {
			return nil
		}

		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
