package main

import (
	"context"

	"github.com/spf13/pflag"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/connection"
	"github.com/awf/awf/cmd/awf/internal/heldview"
	"github.com/awf/awf/internal/targets"
)

var disconnectCommand = &cli.Command{
	Name:    "disconnect",
	Summary: "End held connections",
	Usage:   []string{"TARGETS [FLAGS]", "--all"},
	Details: `
Commands that run through them are stopped; tasks go on. With connection flags, it
ends only the connection that was made with them.
` + targetLists,
	Examples: []cli.Example{{Purpose: "End those to one host", Line: "awf disconnect web1"}},
	Setup:    setupDisconnect,
}

func setupDisconnect(flags *pflag.FlagSet) cli.Action {
	all := flags.Bool("all", false, "end every held connection")
	conn := connection.FlagsWithoutResume(flags)
	return func(ctx context.Context, call *cli.Call) error {
		if *all {
			if err := call.Expect(); err != nil {
				return err
			}
			return heldview.DisconnectAll(ctx)
		}

		if err := call.Expect("TARGETS"); err != nil {
			return err
		}
		names, err := targets.Expand(call.Args[0])
		if err != nil {
			return cli.Usage(err)
		}
		return heldview.Disconnect(ctx, call, conn, names)
	}
}
