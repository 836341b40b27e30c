package engine

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/redial"
	"github.com/awf/awf/internal/resume"
)

// redialFor is how long a call that is safe to repeat waits for a machine that is gone.
const redialFor = 10 * time.Minute

// connection is a run's link to one destination, made when first needed. A failed
// or lost link is tried anew by the next call, so that a workflow can wait for a
// machine to come back.
type connection struct {
	run  *Run
	to   Destination
	link *redial.Link[*scopedEnv]
	// reached says that a connection has been made at least once.
	reached atomic.Bool
	// monitor is down while the live connection, whichever that is, waits for its link.
	monitor *resume.Monitor
	use     connectionUse
}

func (r *Run) newConnection(to Destination) *connection {
	c := &connection{run: r, to: to, monitor: resume.NewMonitor()}
	c.use.tasks = map[string]taskUse{}
	dial := func(ctx context.Context) (*scopedEnv, error) {
		if r.opts.Open == nil {
			return nil, fmt.Errorf("%s: %w: engine.Options has no Open", to.Target, envs.ErrUnsupported)
		}
		root, err := r.opts.Open(ctx, to)
		if err != nil {
			return nil, err
		}
		env := &scopedEnv{ExecutionEnv: root, scopes: map[string]envs.ExecutionEnv{}, unfollow: r.followLink(c, root)}
		if err := r.replaceWorkers(ctx, to, root); err != nil {
			env.Close()
			return nil, err
		}
		c.reached.Store(true)
		return env, nil
	}
	c.link = redial.New(dial, redial.Options{Lost: envs.ErrConnectionLost, GiveUp: redialFor})
	return c
}

// scope returns the live environment with dir as its working directory. If there is
// no connection, it makes one attempt. Unless it fails, the caller must call [connection.end].
func (c *connection) scope(ctx context.Context, dir string) (envs.ExecutionEnv, error) {
	if err := c.begin(ctx); err != nil {
		return nil, err
	}
	env, err := c.link.TryConn(ctx)
	if err == nil {
		return env.in(dir), nil
	}
	c.end()
	if errors.Is(err, redial.ErrClosed) {
		return nil, fmt.Errorf("%s: %w: the run has ended", c.to.Target, envs.ErrAborted)
	}
	return nil, err
}

// retry makes a call that is safe to repeat, and makes it again after each lost
// connection. The error names the target.
func (c *connection) retry(ctx context.Context, dir string, call func(envs.ExecutionEnv) error) error {
	if err := c.begin(ctx); err != nil {
		return err
	}
	defer c.end()
	err := c.link.Retry(ctx, func(env *scopedEnv) error { return call(env.in(dir)) })
	if err != nil {
		return fmt.Errorf("%s: %w", c.to.Target, err)
	}
	return nil
}

// dropIfSilent starts to watch the connection during a slow call. If the machine does not answer
// a simple request within the limit, it closes the connection, so that the next call dials again.
// It leaves alone a connection that resumes, which is already dialling.
func (c *connection) dropIfSilent(ctx context.Context, limit time.Duration) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var watching sync.WaitGroup
	watching.Go(func() {
		for sleep(ctx, time.Second) == nil {
			env, live := c.link.Current()
			if !live || resume.MonitorOf(env.ExecutionEnv).Client() != nil {
				continue
			}
			// A held connection may resume too, which shows only once its link is down.
			if !answers(ctx, env, limit) && ctx.Err() == nil && !c.monitor.Down() {
				env.Close()
			}
		}
	})
	return func() {
		cancel()
		watching.Wait()
	}
}

func answers(ctx context.Context, env envs.ExecutionEnv, limit time.Duration) bool {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	_, err := env.Stat(ctx, "/", envs.StatOptions{})
	return err == nil || ctx.Err() == nil
}

// lost reports whether there has been a connection, and there is none now.
func (c *connection) lost() bool {
	_, live := c.link.Current()
	return c.reached.Load() && !live
}

func (c *connection) close() { c.link.Close() }

// scopedEnv is an environment that keeps one scope for each working directory.
type scopedEnv struct {
	envs.ExecutionEnv
	unfollow func()

	mu     sync.Mutex
	scopes map[string]envs.ExecutionEnv
}

func (e *scopedEnv) Close() error {
	e.unfollow()
	return e.ExecutionEnv.Close()
}

func (e *scopedEnv) in(dir string) envs.ExecutionEnv {
	e.mu.Lock()
	defer e.mu.Unlock()
	if scope := e.scopes[dir]; scope == nil || scope.Err() != nil {
		e.scopes[dir] = e.Scope(dir)
	}
	return e.scopes[dir]
}
