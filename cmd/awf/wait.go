package main

import (
	"context"
	"time"

	"github.com/spf13/pflag"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/launch"
)

var waitCommand = &cli.Command{
	Name:    "wait",
	Summary: "Wait for a run to end, and print its result",
	Usage:   []string{"RUN [FLAGS]"},
	Details: `
It prints and exits as awf run would have, also for a run that has ended already.
The exit code is 124 after --timeout, 125 if the run's process was killed, and 2
if there is no such run. The run goes on after a timeout or Ctrl-C.`,
	Examples: []cli.Example{{Purpose: "Get the result of a detached run", Line: "awf wait deploy/v2 --timeout 10m"}},
	Setup: func(flags *pflag.FlagSet) cli.Action {
		var timeout time.Duration
		flags.Var((*cli.Duration)(&timeout), "timeout", "give up after `DURATION`, such as 90s or 1d")
		root, asJSON := runRootFlag(flags), cli.JSONFlag(flags)
		return func(ctx context.Context, call *cli.Call) error {
			if err := call.Expect("RUN"); err != nil {
				return err
			}
			return launch.Wait(ctx, call, *root, call.Args[0], timeout, *asJSON)
		}
	},
}
