package engine

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/redial"
)

// redialFor is how long a call that is safe to repeat waits for a machine that is gone.
const redialFor = 10 * time.Minute

// connection is a run's link to one destination, made when first needed. A failed
// or lost link is tried anew by the next call, so that a workflow can wait for a
// machine to come back.
type connection struct {
	to   Destination
	link *redial.Link[*scopedEnv]
}

func newConnection(to Destination, open func(context.Context, Destination) (envs.ExecutionEnv, error)) *connection {
	dial := func(ctx context.Context) (*scopedEnv, error) {
		if open == nil {
			return nil, fmt.Errorf("%s: %w: engine.Options has no Open", to.Target, envs.ErrUnsupported)
		}
		root, err := open(ctx, to)
		if err != nil {
			return nil, err
		}
		return &scopedEnv{ExecutionEnv: root, scopes: map[string]envs.ExecutionEnv{}}, nil
	}
	return &connection{to: to, link: redial.New(dial, redial.Options{Lost: envs.ErrConnectionLost, GiveUp: redialFor})}
}

// scope returns the live environment with dir as its working directory. If there is
// no connection, it makes one attempt.
func (c *connection) scope(ctx context.Context, dir string) (envs.ExecutionEnv, error) {
	env, err := c.link.TryConn(ctx)
	if errors.Is(err, redial.ErrClosed) {
		return nil, fmt.Errorf("%s: %w: the run has ended", c.to.Target, envs.ErrAborted)
	}
	if err != nil {
		return nil, err
	}
	return env.in(dir), nil
}

// retry makes a call that is safe to repeat, and makes it again after each lost
// connection. The error names the target.
func (c *connection) retry(ctx context.Context, dir string, call func(envs.ExecutionEnv) error) error {
	err := c.link.Retry(ctx, func(env *scopedEnv) error { return call(env.in(dir)) })
	if err != nil {
		return fmt.Errorf("%s: %w", c.to.Target, err)
	}
	return nil
}

func (c *connection) close() { c.link.Close() }

// scopedEnv is an environment that keeps one scope for each working directory.
type scopedEnv struct {
	envs.ExecutionEnv

	mu     sync.Mutex
	scopes map[string]envs.ExecutionEnv
}

func (e *scopedEnv) in(dir string) envs.ExecutionEnv {
	e.mu.Lock()
	defer e.mu.Unlock()
	if scope := e.scopes[dir]; scope == nil || scope.Err() != nil {
		e.scopes[dir] = e.Scope(dir)
	}
	return e.scopes[dir]
}
