// Package engine runs workflows: programs that drive one or more environments.
//
// It knows nothing of SSH. [Options.Open] supplies the environments, which are
// connected on first use and closed however the run ends.
package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/awf/awf/envs"
)

// Workflow is the body of a run. It returns the run's value, and must return soon
// after ctx is done.
type Workflow func(ctx context.Context, run *Run) (json.RawMessage, error)

// Destination says what to connect to. Equal destinations share a connection.
type Destination struct {
	// Target is "local" or a host.
	Target string
}

// Options adjusts [Execute].
type Options struct {
	// Open connects to a destination; its errors should name it. Its context
	// limits only the connecting. Without Open, using an environment fails.
	Open func(context.Context, Destination) (envs.ExecutionEnv, error)
	// Target and Dir are the target and the working directory of [Run.Env]. The
	// target is "local" by default.
	Target, Dir string
	// Args are the workflow's arguments.
	Args []string
	// Timeout, unless zero, ends the run as [TimedOut].
	Timeout time.Duration
	// Progress receives what the workflow logs.
	Progress io.Writer
}

// Ending says how a run ended.
type Ending string

// The ways in which a run ends.
const (
	Completed Ending = "completed"
	Failed    Ending = "failed"
	TimedOut  Ending = "timed-out"
	Stopped   Ending = "stopped" // by a [StopError] or a lost connection
	Cancelled Ending = "cancelled"
)

// Result is the outcome of a run.
type Result struct {
	Ending Ending
	// Value is what a completed workflow returned.
	Value json.RawMessage
	// Err says why any other ended.
	Err error
}

// StopError is what a workflow returns to end on purpose, unfinished.
type StopError struct{ Reason string }

func (e *StopError) Error() string { return "stopped: " + e.Reason }

// Execute runs a workflow. When it returns, the commands that the workflow still
// had running are stopped and its connections closed.
func Execute(ctx context.Context, workflow Workflow, opts Options) Result {
	limited := ctx
	if opts.Timeout > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeoutCause(ctx, opts.Timeout,
			&envs.Error{Kind: envs.ErrTimeout, Err: fmt.Errorf("the run timed out after %v", opts.Timeout)})
		defer cancel()
	}
	run := newRun(opts)
	defer run.close()

	value, err := workflow(limited, run)
	_, stopped := errors.AsType[*StopError](err)
	switch {
	case err == nil:
		return Result{Ending: Completed, Value: value}
	case ctx.Err() != nil:
		return Result{Ending: Cancelled, Err: because(ctx, err)}
	case limited.Err() != nil:
		return Result{Ending: TimedOut, Err: because(limited, err)}
	case stopped || errors.Is(err, envs.ErrConnectionLost):
		return Result{Ending: Stopped, Err: err}
	}
	return Result{Ending: Failed, Err: err}
}

// because prefers the workflow's error, which may say where it was, as long as
// that tells why ctx ended.
func because(ctx context.Context, err error) error {
	if cause := context.Cause(ctx); !errors.Is(err, cause) {
		return cause
	}
	return err
}
