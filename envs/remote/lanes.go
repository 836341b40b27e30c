package remote

import (
	"context"

	"golang.org/x/sync/semaphore"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
)

// A lane is a further connection to the same machine, over which a copy sends a part of
// a large file. An environment has at most maxLanes at once, however many copies want
// them: with more, little is gained and servers start to refuse logins.
const maxLanes = 3

type lanes struct {
	open func(context.Context) (envs.ExecutionEnv, error)
	free *semaphore.Weighted
}

func newLanes(open func(context.Context) (envs.ExecutionEnv, error)) *lanes {
	return &lanes{open: open, free: semaphore.NewWeighted(maxLanes)}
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
	lane, err := e.lanes.open(op)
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
