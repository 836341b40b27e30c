package main

import (
	"cmp"
	"context"

	"github.com/spf13/pflag"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/connection"
	"github.com/awf/awf/cmd/awf/internal/launch"
	"github.com/awf/awf/internal/hint"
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

The exit code is 0 if it completed, 1 if it failed, timed out or was cancelled by
awf stop, 2 if the command line or the file was refused, 3 after wf.stop, a spent
budget or a lost connection, and 128+n after signal n.`,
	Examples: []cli.Example{
		{Purpose: "Run a workflow on this machine", Line: "awf run examples/tour.star"},
		{
			Purpose: "Run it on another, with arguments",
			Line:    "awf run examples/tour.star --env me@web1 -- git docker",
		},
		{Purpose: "Leave it running in the background", Line: "awf run deploy.star --id v2 --detach"},
		{Purpose: "Leave it to a host, and close the laptop", Line: "awf run deploy.star --id v2 --on hub"},
		{Purpose: "Go on with a run that was cut short", Line: "awf run deploy.star --id v2 --continue"},
		{
			Purpose: "Test a workflow with a script in an agent's place",
			Line:    "awf run review.star --agent reviewer=./approve.sh",
		},
	},
	TakesRest: true,
	Setup:     setupRun,
}

func setupRun(flags *pflag.FlagSet) cli.Action {
	launcher := new(launch.Launcher)
	o := &launcher.Options
	flags.StringVar(&o.Target, "env", "", "make `TARGET` the workflow's wf.env (default local)")
	flags.StringVarP(&o.Dir, "cwd", "C", "", "make `DIR` the working directory of wf.env")
	flags.StringVar(&o.ID, "id", "", "call the run `ID` (default: a new one; with --continue, the newest)")
	flags.BoolVar(&o.Continue, "continue", false, "go on with a run, reusing its saved stages")
	flags.StringVar(&o.FromStage, "from-stage", "", "go on with a run, redoing `STAGE` and all after it")
	flags.Var((*cli.Duration)(&o.Timeout), "timeout", "fail the attempt after `DURATION`, such as 90s or 1d")
	flags.Func("agent",
		"run a shell command in an agent's place: `KEY=COMMAND`, where KEY may hold *; may be repeated",
		launcher.AddAgent)
	flags.Func("max-cost", "start no turn once the agents have cost `USD`, in all attempts", launcher.SetMaxCost)
	flags.Func("max-tokens", "start no turn once the agents have used `N` tokens, in all attempts",
		launcher.SetMaxTokens)
	flags.BoolVar(&launcher.Detach, "detach", false, "go on in the background, and print the run's name")
	flags.Func("notify",
		"run the shell `COMMAND` for each question and at the end, with JSON on its stdin", launcher.SetNotify)
	root, asJSON := runRootFlag(flags), cli.JSONFlag(flags)
	launcher.Dialer = connection.Flags(flags)
	launcher.Dialer.ResumeForAWhile()

	return func(ctx context.Context, call *cli.Call) error {
		err := call.Expect("FILE")
		if len(call.Args) > 1 {
			return hint.With(err, "put -- before the workflow's arguments, and --env before a target")
		}
		if err != nil {
			return err
		}
		if err := connection.CheckTarget(cmp.Or(o.Target, "local")); err != nil {
			return err
		}
		o.Root = *root
		o.Args = call.Rest
		launcher.JSON = *asJSON
		return launcher.Run(ctx, call, call.Args[0])
	}
}
