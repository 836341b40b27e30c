package syncs

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/hint"
)

// flushLimit is how long a command waits for a sync before it runs anyway. Logging in does not
// count, because a command that waits through an outage would run as soon as the link is back.
const flushLimit = 10 * time.Second

// A Flush brings one machine up to date before a command runs there. It has two steps, so
// that the syncs can work while the command logs in.
type Flush struct {
	// others are the syncs that the machine's address did not match.
	others  []Sync
	started []flushing
}

// flushing is the flush of one sync.
type flushing struct {
	outcome chan error
	giveUp  func()
}

// BeginFlush starts to flush those of the running syncs that lead to address. The work ends
// with ctx, or ten seconds after the call of [Flush.Wait].
func BeginFlush(ctx context.Context, running []Sync, address Address) *Flush {
	f := &Flush{others: slices.Clone(running)}
	f.start(ctx, func(side Side) bool { return side.Address.mayBe(address) })
	return f
}

// Wait also flushes the syncs that reach the machine by another name, which only its own
// description can show. It returns a warning for each sync that has left changes behind.
func (f *Flush) Wait(ctx context.Context, machine envs.Info) (warnings []error) {
	f.start(ctx, func(side Side) bool { return side.Hostname == machine.Hostname && side.Home == machine.Home })
	limit := time.AfterFunc(flushLimit, func() {
		for _, flush := range f.started {
			flush.giveUp()
		}
	})
	defer limit.Stop()
	for _, flush := range f.started {
		err := <-flush.outcome
		if err != nil && ctx.Err() == nil {
			warnings = append(warnings, err)
		}
	}
	return warnings
}

func (f *Flush) start(ctx context.Context, isMachine func(Side) bool) {
	var others []Sync
	for _, s := range f.others {
		if !slices.ContainsFunc(s.receivers(), isMachine) {
			others = append(others, s)
			continue
		}
		f.started = append(f.started, s.startFlush(ctx))
	}
	f.others = others
}

func (s Sync) startFlush(ctx context.Context) flushing {
	stuck := hint.With(fmt.Errorf("%v has not caught up within 10 seconds, so files may be out of date", s),
		"awf syncs shows its state, awf syncs flush waits for it, and --no-flush does not wait")
	ctx, cancel := context.WithCancelCause(ctx)
	outcome := make(chan error, 1)
	go func() {
		defer cancel(nil)
		outcome <- s.flush(ctx)
	}()
	return flushing{outcome: outcome, giveUp: func() { cancel(stuck) }}
}
