package main

import (
	"context"

	"github.com/spf13/pflag"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/launch"
)

var stopCommand = &cli.Command{
	Name:    "stop",
	Summary: "Cancel a run, and wait for its clean-up",
	Usage:   []string{"RUN [FLAGS]"},
	Details: `
The run keeps its saved stages, so it can be continued. The exit code is 0 once it
is not in progress, and 3 if it does not exist or cannot be reached.`,
	Examples: []cli.Example{{Purpose: "Cancel the newest deploy", Line: "awf stop deploy/"}},
	Setup: func(flags *pflag.FlagSet) cli.Action {
		root, asJSON := runRootFlag(flags), cli.JSONFlag(flags)
		return func(ctx context.Context, call *cli.Call) error {
			if err := call.Expect("RUN"); err != nil {
				return err
			}
			return launch.Stop(ctx, call, *root, call.Args[0], *asJSON)
		}
	},
}
