package main

import (
	"context"

	"github.com/spf13/pflag"

	"github.com/awf/awf/engine"
	"github.com/awf/awf/engine/script"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/cli"
	"github.com/awf/awf/internal/hint"
)

var runCommand = &cli.Command{
	Name:    "run",
	Summary: "Run a workflow",
	Usage:   []string{"FILE [FLAGS] [-- ARGS...]"},
	Details: `
FILE is a Starlark program that defines main(wf). What main returns is printed on
stdout as JSON; what it logs goes to stderr. ARGS become wf.args.

The exit code is 0 if it completed, 1 if it failed or timed out, 2 if the command
line or the file was refused, 3 after wf.stop or a lost connection, and 128+n
after signal n.`,
	Examples: []cli.Example{
		{Purpose: "Run a workflow on this machine", Line: "awf run examples/tour.star"},
		{Purpose: "Run it on another, with arguments", Line: "awf run examples/tour.star --env me@web1 -- git docker"},
	},
	Setup: setupRun,
}

const exitRefused = 2

var endingCodes = map[engine.Ending]int{
	engine.Failed:    1,
	engine.TimedOut:  1,
	engine.Cancelled: 1, // A signal brings its own code.
	engine.Stopped:   3,
}

func setupRun(flags *pflag.FlagSet) cli.Action {
	var options engine.Options
	flags.StringVar(&options.Target, "env", "local", "make `TARGET` the workflow's wf.env")
	flags.StringVarP(&options.Dir, "cwd", "C", "", "make `DIR` the working directory of wf.env")
	flags.Var((*cli.Duration)(&options.Timeout), "timeout", "fail the run after `DURATION`, such as 90s or 1d")
	conn := connectionFlags(flags)

	return func(ctx context.Context, call *cli.Call) error {
		if err := call.Expect("FILE"); len(call.Args) > 1 {
			return hint.With(err, "put -- before the workflow's arguments, and --env before a target")
		} else if err != nil {
			return err
		}
		if err := checkTarget(options.Target); err != nil {
			return err
		}
		workflow, err := script.Load(call.Args[0])
		if err != nil {
			return cli.Exit(exitRefused, err)
		}
		options.Args, options.Progress = call.Rest, call.Stderr
		options.Open = func(ctx context.Context, to engine.Destination) (envs.ExecutionEnv, error) {
			return conn.open(ctx, call, to.Target)
		}
		result := engine.Execute(ctx, workflow, options)
		if result.Ending != engine.Completed {
			return cli.Exit(endingCodes[result.Ending], result.Err)
		}
		return call.PrintJSON(result.Value)
	}
}
