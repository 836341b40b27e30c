package remote

import (
	"context"

	"golang.org/x/sync/semaphore"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
)

// maxLanes is how many further connections an environment has at once, however many
// copies want them. With more, little is gained and servers start to refuse logins.
const maxLanes = 3

type lanes struct {
	open func(context.Context) (envs.ExecutionEnv, error)
	free *semaphore.Weighted
}

func newLanes(open func(context.Context) (envs.ExecutionEnv, error)) *lanes {
	return &lanes{open, semaphore.NewWeighted(maxLanes)}
}

// HasLanes reports whether WithLane may be called.
func (e *env) HasLanes() bool { return e.lanes.open != nil }

// WithLane waits for its turn, and lends use a further connection to the machine.
// Use's context ends with ctx and with the scope.
func (e *env) WithLane(ctx context.Context, use func(context.Context, envs.ExecutionEnv)) error {
	visit, err := e.Enter(ctx)
	if err != nil {
		return err
	}
	defer visit.Leave()
	if err := e.lanes.free.Acquire(visit, 1); err != nil {
		return err
	}
	defer e.lanes.free.Release(1)
	lane, err := e.lanes.open(visit)
	if err != nil {
		return err
	}
	defer lane.Close()
	if lane.Info().Hostname != e.Info().Hostname {
		return fault.New(envs.ErrInvalid, "the name leads to another machine now") // as a cluster's login nodes share one
	}
	use(visit, lane)
	return nil
}
