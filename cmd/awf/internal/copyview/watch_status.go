package copyview

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"
)

// The states of a watching sync.
const (
	stateStarting     = "starting"
	stateSyncing      = "syncing"
	stateWatching     = "watching"
	stateFailing      = "failing"
	stateReconnecting = "reconnecting"
)

// Status is how a watching sync is doing.
type Status struct {
	// State is "starting", "syncing", "watching", "failing" or "reconnecting".
	State     string
	Conflicts []string
	// LastPass is when the last pass ended. It is zero until the first has.
	LastPass time.Time
}

// watchState is what a watch shares with other goroutines. It outlasts a connection.
type watchState struct {
	mu     sync.Mutex
	status Status
	// linksDown holds the machines whose links are in an outage.
	linksDown map[string]bool
	// flushes holds the calls of Flush that wait, each as a channel with room for its answer.
	flushes []chan error
	// asked holds a token if flushes may have grown.
	asked chan struct{}
}

// Status says how the job's watch is doing. It may be called from any goroutine.
func (j *Job) Status() Status {
	w := &j.watch
	w.mu.Lock()
	defer w.mu.Unlock()
	status := w.status
	status.State = cmp.Or(status.State, stateStarting)
	if len(w.linksDown) > 0 {
		status.State = stateReconnecting
	}
	return status
}

// Flush returns once every change made before the call has arrived, or has failed to. It waits
// through the first pass and through outages, and may be called from any goroutine.
func (j *Job) Flush(ctx context.Context) error {
	w := &j.watch
	answer := make(chan error, 1)
	w.mu.Lock()
	w.flushes = append(w.flushes, answer)
	w.mu.Unlock()
	defer w.forget(answer)

	select {
	case w.flushAsked() <- struct{}{}:
	default:
	}
	select {
	case err := <-answer:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (w *watchState) flushAsked() chan struct{} {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.asked == nil {
		w.asked = make(chan struct{}, 1)
	}
	return w.asked
}

// waitingFlushes returns the flushes that have no answer. They stay, in case the connection is lost.
func (w *watchState) waitingFlushes() []chan error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.flushes)
}

func (w *watchState) answer(flushes []chan error, err error) {
	for _, flush := range flushes {
		w.forget(flush)
		flush <- err
	}
}

func (w *watchState) forget(flush chan error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.flushes = slices.DeleteFunc(w.flushes, func(other chan error) bool { return other == flush })
}

func (w *watchState) setState(state string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.status.State = state
}

func (w *watchState) setLinkDown(machine string, down bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !down {
		delete(w.linksDown, machine)
		return
	}
	if w.linksDown == nil {
		w.linksDown = map[string]bool{}
	}
	w.linksDown[machine] = true
}

func (w *watchState) notePass(outcome passOutcome) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.status = Status{State: stateWatching, Conflicts: outcome.conflicts, LastPass: time.Now()}
	if len(outcome.retry) > 0 {
		w.status.State = stateFailing
	}
}
