package engine

import (
	"context"
	"sync"
)

// A Holder answers for participants. It is called before the workflow starts, and returns
// two functions, either of which may be nil. The engine calls notify with each [EventMessage]
// and [EventQuestionEnded], in order, once the log has it; notify may call the port. The
// engine calls release after the last event, while the run is still locked.
type Holder func(port *Port) (notify func(Event), release func())

// startHolders calls each holder, and passes it the published events from then on. The
// function that it returns passes on the last of them and releases the holders.
func (r *Run) startHolders(holders []Holder, cancelAttempt context.CancelCauseFunc) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	for _, holder := range holders {
		notify, release := holder(&Port{run: r, cancel: cancelAttempt})
		running.Go(func() {
			r.forwardPublished(ctx, notify)
			if release != nil {
				release()
			}
		})
	}
	return func() {
		cancel()
		running.Wait()
	}
}

// forwardPublished calls notify with each published event, until ctx has ended and none is
// left. If notify is nil, it only waits for ctx.
func (r *Run) forwardPublished(ctx context.Context, notify func(Event)) {
	if notify == nil {
		<-ctx.Done()
		return
	}
	state := r.state
	next := 0
	for {
		err := state.waitUntil(ctx, func() bool { return next < len(state.published) })
		var events []Event
		state.view(func() { events = state.published[next:] })
		next += len(events)

		_ = r.journal.sync() // A failure is permanent, so the attempt's next commit reports it.
		for _, e := range events {
			notify(e)
		}
		if err != nil {
			return
		}
	}
}
