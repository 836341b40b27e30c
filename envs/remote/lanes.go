package remote

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/internal/redial"
)

// A lane is a further connection to the same machine, over which a copy sends a part of
// a large file. An environment has at most maxLanes at once, however many copies want
// them: with more, little is gained and servers start to refuse logins.
const maxLanes = 3

type lanes struct {
	open    func(context.Context) (envs.ExecutionEnv, error)
	free    *semaphore.Weighted
	refusal atomic.Pointer[error]
}

func newLanes(open func(context.Context) (envs.ExecutionEnv, error)) *lanes {
	return &lanes{open: open, free: semaphore.NewWeighted(maxLanes)}
}

// dial opens a lane, unless a login has been refused before. A copy can do without
// lanes, and more failed logins could get the address banned.
func (l *lanes) dial(ctx context.Context) (envs.ExecutionEnv, error) {
	if refusal := l.refusal.Load(); refusal != nil {
		return nil, *refusal
	}
	lane, err := l.open(ctx)
	if redial.IsRefused(err) {
		l.refusal.Store(&err)
	}
	return lane, err
}

// HasLanes reports whether WithLane may be called.
func (e *env) HasLanes() bool { return e.lanes.open != nil }

// WithLane waits until a lane is free, opens it, calls use with it and closes it. The
// context that use gets ends with ctx and with the scope.
func (e *env) WithLane(ctx context.Context, use func(context.Context, envs.ExecutionEnv)) error {
	op, err := e.Enter(ctx)
	if err != nil {
		return err
	}
	defer op.Leave()
	if err := e.lanes.free.Acquire(op, 1); err != nil {
		return err
	}
	defer e.lanes.free.Release(1)
	lane, err := e.lanes.dial(op)
	if err != nil {
		return err
	}
	defer lane.Close()
	if lane.Info().Hostname != e.Info().Hostname {
		// The login nodes of a cluster often share one name.
		return fault.New(envs.ErrInvalid, "the name leads to another machine now")
	}
	use(op, lane)
	return nil
}
