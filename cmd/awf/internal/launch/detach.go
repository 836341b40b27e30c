package launch

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/detach"
	"github.com/awf/awf/cmd/awf/internal/runview"
	"github.com/awf/awf/engine"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/text"
)

// maxTaskLog caps the log of a detached attempt's task, which only repeats the run's record.
const maxTaskLog = 16 << 20

// CheckRereadable refuses a workflow that comes from a pipe or a device, which another process
// could not read again. It leaves a missing file for the reader to report.
func CheckRereadable(file string) error {
	info, err := os.Stat(file)
	if err == nil && !info.Mode().IsRegular() {
		return hint.With(fmt.Errorf("%s is not a regular file", file), "--detach and --on need the workflow in a file")
	}
	return nil
}

// startDetached runs the present command again as a task, and returns once its attempt has begun.
func (l *Launcher) startDetached(ctx context.Context, call *cli.Call, file string) error {
	target := cmp.Or(l.Options.Target, l.savedTarget, "local")
	if err := l.Dialer.HoldIfPrompted(ctx, call, target); err != nil {
		return err
	}
	spec := envs.TaskSpec{Label: text.Label("run " + text.Quote(file)), Owner: "run", MaxLog: maxTaskLog}
	return detach.Start(ctx, call, spec)
}

// runAsTask makes the starter print the run's name, and none of its progress.
func (l *Launcher) runAsTask(call *cli.Call, view *runview.Progress) {
	l.Options.Holders = append(l.Options.Holders, l.announce(call))
	l.Options.OnEvent = func(e engine.Event) {
		if l.starter.Released() {
			view.Event(e)
		}
	}
}

// announce prints the run's name and lets the starter go. It must be the last holder, so that
// the run's socket is there for whatever command the user types next.
func (l *Launcher) announce(call *cli.Call) engine.Holder {
	return func(port *engine.Port) (func(engine.Event), func()) {
		defer l.starter.Release()
		if l.JSON {
			_ = call.PrintJSON(runview.Summarize(port.Record())) // The run goes on even if this fails.
		} else {
			fmt.Fprintln(call.Stdout, port.Record().Name())
		}
		return nil, nil
	}
}
