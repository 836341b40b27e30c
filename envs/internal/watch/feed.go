package watch

import (
	"cmp"
	"context"
	"sync"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/envs/internal/scope"
	"github.com/awf/awf/envs/internal/sealed"
)

// Publish hands changes to a watcher's caller. It never blocks.
type Publish func(envs.Changes, envs.WatchMode)

// A Producer finds the changes that a watcher delivers.
type Producer interface {
	// Run publishes changes until the watcher's operation ends, and returns why.
	Run(Publish) error
	// CatchUp returns once Run has published every change made before the call, or ctx is done.
	CatchUp(ctx context.Context) error
}

// A feed is an envs.Watcher that merges what is published until its caller asks for it.
type feed struct {
	sealed.Marker
	op      scope.Operation
	subject string
	source  Producer
	arrived chan struct{} // holds a token if pending may have something
	done    chan struct{}

	mu      sync.Mutex
	pending batch
	mode    envs.WatchMode
}

// NewFeed returns a watcher that delivers what source publishes. It owns the
// operation, whose end must make the source's Run return.
func NewFeed(op scope.Operation, subject string, mode envs.WatchMode, source Producer) envs.Watcher {
	f := &feed{
		op:      op,
		subject: subject,
		source:  source,
		mode:    mode,
		arrived: make(chan struct{}, 1),
		done:    make(chan struct{}),
	}
	go func() {
		defer close(f.done)
		defer op.Leave()
		op.Stop(source.Run(f.publish))
	}()
	return f
}

func (f *feed) publish(changes envs.Changes, mode envs.WatchMode) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.pending.addAll(changes)
	f.mode = mode
	wake(f.arrived)
}

func (f *feed) Next(ctx context.Context) (envs.Changes, error) {
	for {
		err := fault.Done(f.op)
		if err == nil {
			err = fault.Done(ctx)
		}
		if err != nil {
			wake(f.arrived) // This call may have taken a token that a concurrent call needs.
			return envs.Changes{}, fault.Wrap(Op, f.subject, err)
		}
		if changes, ok := f.take(); ok {
			return changes, nil
		}
		select {
		case <-f.arrived:
		case <-f.op.Done():
		case <-ctx.Done():
		}
	}
}

func (f *feed) Flush(ctx context.Context) (envs.Changes, error) {
	waiting, cancel := context.WithCancel(ctx)
	defer cancel()
	stop := context.AfterFunc(f.op, cancel)
	defer stop()

	err := f.source.CatchUp(waiting)
	if reason := cmp.Or(fault.Done(f.op), fault.Done(ctx), err); reason != nil {
		return envs.Changes{}, fault.Wrap(Op, f.subject, reason)
	}
	changes, _ := f.take()
	return changes, nil
}

func (f *feed) take() (changes envs.Changes, ok bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	ok = !f.pending.empty()
	return f.pending.take(), ok
}

func (f *feed) Mode() envs.WatchMode {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.mode
}

func (f *feed) Close() error {
	f.op.Stop(fault.New(envs.ErrAborted, "the watcher was closed"))
	<-f.done
	return nil
}

// wake leaves a token in c, unless one is there.
func wake(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
