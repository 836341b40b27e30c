package main

import (
	"context"

	"github.com/spf13/pflag"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/heldview"
)

var connectionsCommand = &cli.Command{
	Name:     "connections",
	Summary:  "List the held connections",
	Usage:    []string{"[--json]"},
	Examples: []cli.Example{{Purpose: "See which hosts need no login", Line: "awf connections"}},
	Setup:    setupConnections,
}

func setupConnections(flags *pflag.FlagSet) cli.Action {
	asJSON := cli.JSONFlag(flags)
	return func(ctx context.Context, call *cli.Call) error {
		if err := call.Expect(); err != nil {
			return err
		}
		return heldview.List(ctx, call, *asJSON)
	}
}
