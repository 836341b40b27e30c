package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"github.com/spf13/pflag"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/connflags"
	"github.com/awf/awf/cmd/awf/internal/foreground"
	"github.com/awf/awf/cmd/awf/internal/runsock"
	"github.com/awf/awf/cmd/awf/internal/runview"
	"github.com/awf/awf/engine"
	"github.com/awf/awf/engine/script"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/text"
)

var runCommand = &cli.Command{
	Name:    "run",
	Summary: "Run a workflow",
	Usage:   []string{"FILE [FLAGS] [-- ARGS...]"},
	Details: `
FILE is a Starlark program that defines main(wf). What main returns is printed on
stdout as JSON; what it logs goes to stderr. ARGS become wf.args.

A run keeps a record. With --continue it reuses the stages that it has saved, and
keeps its arguments, target and connection flags.

The exit code is 0 if it completed, 1 if it failed or timed out, 2 if the command
line or the file was refused, 3 after wf.stop or a lost connection, and 128+n
after signal n.`,
	Examples: []cli.Example{
		{Purpose: "Run a workflow on this machine", Line: "awf run examples/tour.star"},
		{Purpose: "Run it on another, with arguments", Line: "awf run examples/tour.star --env me@web1 -- git docker"},
		{Purpose: "Go on with a run that was cut short", Line: "awf run deploy.star --id v2 --continue"},
		{Purpose: "Test a workflow with a script in an agent's place", Line: "awf run review.star --agent reviewer=./approve.sh"},
	},
	TakesRest: true,
	Setup:     setupRun,
}

const exitRefused = 2

var endingCodes = map[engine.Ending]int{
	engine.Failed:    1,
	engine.TimedOut:  1,
	engine.Cancelled: 1, // A signal brings its own code.
	engine.Refused:   exitRefused,
	engine.Stopped:   3,
}

// runLine holds the flags of awf run.
type runLine struct {
	options  engine.Options
	settings runSettings
	conn     *connection
}

func setupRun(flags *pflag.FlagSet) cli.Action {
	r := &runLine{settings: runSettings{Agents: map[string][]string{}}}
	o := &r.options
	flags.StringVar(&o.Target, "env", "", "make `TARGET` the workflow's wf.env (default local)")
	flags.StringVarP(&o.Dir, "cwd", "C", "", "make `DIR` the working directory of wf.env")
	flags.StringVar(&o.ID, "id", "", "call the run `ID` (default: a new one; with --continue, the newest)")
	flags.BoolVar(&o.Continue, "continue", false, "go on with a run, reusing its saved stages")
	flags.StringVar(&o.FromStage, "from-stage", "", "go on with a run, redoing `STAGE` and all after it")
	flags.Var((*cli.Duration)(&o.Timeout), "timeout", "fail the attempt after `DURATION`, such as 90s or 1d")
	flags.Func("agent", "run a shell command in an agent's place: `KEY=COMMAND`; may be repeated", r.settings.addAgent)
	root, asJSON := runRootFlag(flags), cli.JSONFlag(flags)
	r.conn = connectionFlags(flags)

	return func(ctx context.Context, call *cli.Call) error {
		if err := call.Expect("FILE"); len(call.Args) > 1 {
			return hint.With(err, "put -- before the workflow's arguments, and --env before a target")
		} else if err != nil {
			return err
		}
		if err := checkTarget(cmp.Or(o.Target, "local")); err != nil {
			return err
		}
		o.Root, o.Name, o.Args = *root, workflowName(call.Args[0]), call.Rest
		workflow, err := script.Load(call.Args[0])
		if err == nil {
			err = r.settle()
		}
		if err != nil {
			return cli.Exit(exitRefused, err)
		}
		return r.report(call, r.execute(ctx, call, workflow, *asJSON), *asJSON)
	}
}

// settle saves the settings of a new run, or restores those of one that goes on.
func (r *runLine) settle() (err error) {
	o := &r.options
	if o.Agents = r.settings.Agents; !o.Continue && o.FromStage == "" {
		r.conn.options.ConfigFile = cmp.Or(r.conn.options.ConfigFile, os.Getenv("AWF_SSH_CONFIG"))
		r.settings.Connection = connflags.FlagsOf(r.conn.options)
		o.Settings, err = json.Marshal(r.settings)
		return err
	}
	record, err := engine.FindRecord(o.Root, o.Name+"/"+o.ID)
	if err != nil {
		return err
	}
	o.ID = record.ID
	return r.settings.restore(record.Settings, r.conn)
}

func (r *runLine) execute(ctx context.Context, call *cli.Call, workflow engine.Workflow, asJSON bool) engine.Result {
	view := runview.NewProgress(call.Stderr)
	defer view.Close()
	shared := r.conn.resolve(call)
	shared.Transport.Notices = view
	asker := view.Hints(r.options.Root)
	if !asJSON && foreground.IsTerminal(call.Stdin) && cli.IsTerminal(call.Stderr) {
		asker = view.Prompt(call.Stdin.(*os.File), r.options.Root)
	}
	r.options.OnEvent, r.options.Holders = view.Event, []engine.Holder{runsock.Holder(view, ".", filepath.Dir(call.Args[0])), asker}
	r.options.Open = func(ctx context.Context, to engine.Destination) (envs.ExecutionEnv, error) {
		if to.Target == "local" && (to.Sudo || to.Via != "") {
			return nil, hint.With(errors.New("local takes neither sudo nor via"), `to be root here, use wf.open("root", via="sudo -n -H")`)
		}
		defer view.Pause()() // it may ask for a password
		options := shared
		options.Transport.Sudo, options.Transport.Via = options.Transport.Sudo || to.Sudo, cmp.Or(to.Via, options.Transport.Via)
		return r.conn.openWith(ctx, to.Target, options)
	}
	return engine.Execute(ctx, workflow, r.options)
}

func (r *runLine) report(call *cli.Call, result engine.Result, asJSON bool) error {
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
		if r.options.Root != engine.DefaultRoot {
			words = append(words, "--run-root", r.options.Root)
		}
		call.Epilogue = "go on with: " + text.Quote(words...)
	}
	return cli.Exit(max(endingCodes[result.Ending], cli.ExitCode(err)), cmp.Or(result.Err, err))
}
