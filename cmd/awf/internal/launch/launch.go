// Package launch runs a workflow file for awf run. It connects the engine to the
// terminal, to the run's socket and to the connection flags.
package launch

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/connection"
	"github.com/awf/awf/cmd/awf/internal/connflags"
	"github.com/awf/awf/cmd/awf/internal/foreground"
	"github.com/awf/awf/cmd/awf/internal/runsock"
	"github.com/awf/awf/cmd/awf/internal/runview"
	"github.com/awf/awf/engine"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/text"
)

var endingCodes = map[engine.Ending]int{
	engine.Failed:    1,
	engine.TimedOut:  1,
	engine.Cancelled: 1, // A signal brings its own code.
	engine.Refused:   cli.ExitUsage,
	engine.Stopped:   3,
}

// Launcher holds the flags of awf run.
type Launcher struct {
	Options  engine.Options
	Settings Settings
	Dialer   *connection.Dialer
}

// Settle saves the settings of a new run, or restores those of one that goes on.
func (r *Launcher) Settle() (err error) {
	o := &r.Options
	if o.Agents = r.Settings.Agents; !o.Continue && o.FromStage == "" {
		r.Dialer.Options.ConfigFile = cmp.Or(r.Dialer.Options.ConfigFile, os.Getenv("AWF_SSH_CONFIG"))
		r.Settings.Connection = connflags.FlagsOf(r.Dialer.Options)
		o.Settings, err = json.Marshal(r.Settings)
		return err
	}
	record, err := engine.FindRecord(o.Root, o.Name+"/"+o.ID)
	if err != nil {
		return err
	}
	o.ID = record.ID
	return r.Settings.restore(record.Settings, r.Dialer)
}

func (r *Launcher) Execute(ctx context.Context, call *cli.Call, workflow engine.Workflow, asJSON bool) engine.Result {
	view := runview.NewProgress(call.Stderr)
	defer view.Close()
	shared := r.Dialer.Resolve(call)
	shared.Transport.Notices = view
	asker := view.Hints(r.Options.Root)
	if !asJSON && foreground.IsTerminal(call.Stdin) && cli.IsTerminal(call.Stderr) {
		asker = view.Prompt(call.Stdin.(*os.File), r.Options.Root)
	}
	r.Options.OnEvent, r.Options.Holders = view.Event, []engine.Holder{runsock.Holder(view, ".", filepath.Dir(call.Args[0])), asker}
	r.Options.Open = func(ctx context.Context, to engine.Destination) (envs.ExecutionEnv, error) {
		if to.Target == "local" && (to.Sudo || to.Via != "") {
			return nil, hint.With(errors.New("local takes neither sudo nor via"), `to be root here, use wf.open("root", via="sudo -n -H")`)
		}
		defer view.Pause()() // it may ask for a password
		options := shared
		options.Transport.Sudo, options.Transport.Via = options.Transport.Sudo || to.Sudo, cmp.Or(to.Via, options.Transport.Via)
		return r.Dialer.OpenWith(ctx, to.Target, options)
	}
	return engine.Execute(ctx, workflow, r.Options)
}

func (r *Launcher) Report(call *cli.Call, result engine.Result, asJSON bool) error {
	var err error
	switch {
	case result.Ending == engine.Refused:
	case asJSON:
		err = call.PrintJSON(runview.Summarize(result.Record))
	case result.Ending == engine.Completed:
		err = call.PrintJSON(result.Value)
	}
	if result.Ending != engine.Completed && result.Ending != engine.Refused {
		words := []string{"awf", "run", call.Args[0], "--id", result.Record.ID, "--continue"}
		if r.Options.Root != engine.DefaultRoot {
			words = append(words, "--run-root", r.Options.Root)
		}
		call.Epilogue = "go on with: " + text.Quote(words...)
	}
	return cli.Exit(max(endingCodes[result.Ending], cli.ExitCode(err)), cmp.Or(result.Err, err))
}
