// Package engine runs workflows: programs that drive environments and coding agents,
// keep a record, and can be continued.
//
// It knows nothing of SSH. [Options.Open] supplies the environments, which are
// connected on first use and closed however the run ends.
//
// [Execute] makes one attempt at a run, and gives the workflow a [Run] to work with. The
// package's files are grouped by prefix: run for stages and shared state, env for
// environments and tasks, agent for agents and their operations, message for what agents
// and participants send each other, and record for what is kept on disk.
package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/hint"
)

// Workflow is the body of a run. It returns the run's value, and must return soon
// after ctx is done.
type Workflow func(ctx context.Context, run *Run) (json.RawMessage, error)

// Destination says what to connect to. Equal destinations share a connection.
type Destination struct {
	// Target is "local" or a host.
	Target string `json:"target"`
	// The other fields are as in package transport.
	Sudo     bool   `json:"sudo,omitempty"`
	Via      string `json:"via,omitempty"`
	SudoUser string `json:"sudo_user,omitempty"`
	ViaOn    string `json:"via_on,omitempty"`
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

	// Root, Name and ID say where the run is kept: ".awf/runs/workflow/" and a new id
	// by default.
	Root, Name, ID string
	// Continue goes on with that run, or without an ID with the workflow's newest. It
	// keeps the first attempt's Target, Dir and Args.
	Continue bool
	// FromStage continues the run too, but redoes the stage or the item at that path, and all after it.
	FromStage string
	// Settings is kept in a new run's [Record], for the caller to find when it continues.
	Settings json.RawMessage

	// Budget limits what the agents use. A continued run keeps each limit that is left zero.
	Budget Budget
	// Agents maps the keys of agents to commands that run in their place. A key may be a
	// pattern as in [path.Match]. An agent's own key wins, and then the longest pattern.
	Agents map[string][]string
	// Holders answer for the run's participants.
	Holders []Holder
	// OnEvent is called with each event, one at a time, once the log has it. It must not
	// block for long, nor call the run.
	OnEvent func(Event)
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
	Refused   Ending = "refused" // no attempt was made
	// Only a [Status] has these.
	Running     Ending = "running"
	Interrupted Ending = "interrupted"
)

// Result is the outcome of a run.
type Result struct {
	Ending Ending
	// Value is what a completed workflow returned.
	Value json.RawMessage
	// Err says why a run that did not complete ended.
	Err error
	// Record is nil if the run was refused. Usage covers all its attempts.
	Record *Record
	Usage  Usage
}

// StopError is what a workflow returns to end on purpose, unfinished.
type StopError struct{ Reason string }

func (e *StopError) Error() string { return "stopped: " + e.Reason }

// Execute makes one attempt at a run. When it returns, the commands and agents that
// the workflow still had running are stopped and its connections closed.
func Execute(ctx context.Context, workflow Workflow, opts Options) Result {
	opts.Root = cmp.Or(opts.Root, DefaultRoot)
	opts.Name = cmp.Or(opts.Name, "workflow")
	journal, err := openJournal(opts)
	if err != nil {
		return Result{Ending: Refused, Err: err}
	}
	defer journal.close()

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	run := newRun(ctx, opts, journal)
	stopHolders := run.startHolders(opts.Holders, cancel)
	result := run.maskResult(run.attempt(ctx, workflow))
	run.close(ctx)
	stopHolders()

	ended := Event{Type: EventAttemptEnded, Outcome: string(result.Ending), Value: result.Value}
	if result.Err != nil {
		ended.Text = result.Err.Error()
		ended.Hint = hint.Of(result.Err)
		ended.Detail = detailOf(result.Err)
	}
	ended.Usage = run.Usage()
	if err := journal.commit(ended); err != nil && result.Err == nil {
		result = Result{Ending: Failed, Err: err}
	}
	result.Record = journal.record
	result.Usage = ended.Usage
	return result
}

func (r *Run) attempt(ctx context.Context, workflow Workflow) Result {
	timeout := r.opts.Timeout
	limited := ctx
	if timeout > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeoutCause(ctx, timeout,
			&envs.Error{Kind: envs.ErrTimeout, Err: fmt.Errorf("the run timed out after %v", timeout)})
		defer cancel()
	}
	r.cleanUpMachines(func(*connection) (context.Context, context.CancelFunc) { return context.WithCancel(limited) })

	var stoppable context.Context
	stoppable, r.stopWorkflow = context.WithCancelCause(limited)
	defer r.stopWorkflow(nil)
	value, err := asSaved(workflow(stoppable, r))
	if limited.Err() == nil && stoppable.Err() != nil {
		// A tool has stopped the run, whatever the workflow made of that.
		err = context.Cause(stoppable)
	}

	_, stopped := errors.AsType[*StopError](err)
	switch {
	case err == nil:
		return Result{Ending: Completed, Value: value}
	case ctx.Err() != nil:
		return Result{Ending: Cancelled, Err: explainDone(ctx, err)}
	case limited.Err() != nil:
		return Result{Ending: TimedOut, Err: explainDone(limited, err)}
	case stopped || errors.Is(err, envs.ErrConnectionLost):
		return Result{Ending: Stopped, Err: err}
	}
	return Result{Ending: Failed, Err: err}
}

// detailOf returns what an error has to show beyond its one line, such as a stack, or "".
func detailOf(err error) string {
	var detailed interface{ Detail() string }
	if !errors.As(err, &detailed) {
		return ""
	}
	return detailed.Detail()
}

// explainDone returns why ctx ended. It prefers the workflow's error if that wraps the
// cause, since it may also say where the workflow was.
func explainDone(ctx context.Context, err error) error {
	if cause := context.Cause(ctx); !errors.Is(err, cause) {
		return cause
	}
	return err
}
