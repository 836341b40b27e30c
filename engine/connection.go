package engine

import (
	"context"
	"fmt"

	"github.com/awf/awf/envs"
)

// connection is a run's link to one destination, made when first needed. A failed
// or lost link is tried anew by the next call, so that a workflow can wait for a
// machine to come back. The call that failed is never repeated.
type connection struct {
	to   Destination
	open func(context.Context, Destination) (envs.ExecutionEnv, error)

	// turn is a lock that a cancelled caller can stop waiting for. It guards the rest.
	turn   chan struct{}
	root   envs.ExecutionEnv
	scopes map[string]envs.ExecutionEnv
	closed bool
}

func newConnection(to Destination, open func(context.Context, Destination) (envs.ExecutionEnv, error)) *connection {
	return &connection{to: to, open: open, turn: make(chan struct{}, 1)}
}

// scope returns the live environment with dir as its working directory.
func (c *connection) scope(ctx context.Context, dir string) (envs.ExecutionEnv, error) {
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if c.root == nil || c.root.Err() != nil {
		if err := c.dial(ctx); err != nil {
			return nil, err
		}
	}
	if scope := c.scopes[dir]; scope == nil || scope.Err() != nil {
		c.scopes[dir] = c.root.Scope(dir)
	}
	return c.scopes[dir], nil
}

func (c *connection) dial(ctx context.Context) error {
	switch {
	case c.closed:
		return fmt.Errorf("%s: %w: the run has ended", c.to.Target, envs.ErrAborted)
	case c.open == nil:
		return fmt.Errorf("%s: %w: engine.Options has no Open", c.to.Target, envs.ErrUnsupported)
	}
	c.hangUp()
	root, err := c.open(ctx, c.to)
	if err != nil {
		return err
	}
	c.root, c.scopes = root, map[string]envs.ExecutionEnv{}
	return nil
}

func (c *connection) hangUp() {
	if c.root != nil {
		c.root.Close()
		c.root = nil
	}
}

func (c *connection) close() {
	c.turn <- struct{}{}
	defer func() { <-c.turn }()
	c.closed = true
	c.hangUp()
}
