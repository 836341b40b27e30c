package syncs

import (
	"context"
	"errors"
	"fmt"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/copyview"
	"github.com/awf/awf/cmd/awf/internal/detach"
	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/posix"
	"github.com/awf/awf/internal/text"
)

var (
	errStopped   = errors.New("stopped by awf syncs stop")
	errFirstPass = errors.New("the first pass failed, so the sync does not go on")
)

// Run calls watch, which runs job, and meanwhile lets other commands find it as s. Starter is
// the command that waits for the first pass of a detached sync, and otherwise nil.
func Run(
	ctx context.Context, s Sync, job *copyview.Job, starter *detach.Starter, watch func(context.Context) error,
) error {
	if !posix.Available {
		return watch(ctx)
	}
	if starter != nil {
		s.Task = starter.Task
	}
	entry, err := register(s)
	if duplicate, ok := errors.AsType[duplicateError](err); ok {
		return join(ctx, job.Call, s, duplicate.running)
	}
	if err != nil {
		err = hint.With(fmt.Errorf("other commands cannot find or flush this sync: %w", err),
			"set AWF_STATE_DIR to a directory that you can write to and that can hold sockets")
		if starter != nil {
			return err
		}
		job.App.Report(job.Stderr, err)
		return watch(ctx)
	}
	// awf syncs stop waits for the entry to go, so it outlasts whatever the command defers.
	job.Cleanup(entry.close)

	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	entry.serve(ctx, job, func() { end(errStopped) })
	if starter != nil {
		job.OnPass = func(status copyview.Status) {
			switch {
			case starter.Released() || ctx.Err() != nil:
			case status.State == "failing":
				end(errFirstPass)
			default:
				fmt.Fprintf(job.Stderr, "awf: the sync goes on in the background; end it with: awf syncs stop %s\n",
					entry.ID)
				starter.Release()
			}
		}
	}

	err = watch(ctx)
	switch cause := context.Cause(ctx); cause {
	case errStopped:
		fmt.Fprintf(job.Stderr, "awf: %v\n", cause)
		return nil
	case errFirstPass:
		return cause
	}
	return err
}

// join lets a running sync stand for one that was to be detached, so that a start is safe to repeat.
func join(ctx context.Context, call *cli.Call, wanted, running Sync) error {
	if wanted.Options != running.Options {
		err := fmt.Errorf("%v is already running, with other flags", running)
		return hint.With(err, "end it first: awf syncs stop %s", running.ID)
	}
	fmt.Fprintf(call.Stderr, "awf: %s is already running\n", text.Escape(running.String()))
	return running.flush(ctx)
}
