package main

import (
	"context"

	"github.com/spf13/pflag"

	"github.com/awf/awf/internal/cli"
)

var helpCommand = &cli.Command{
	Name:     "help",
	Summary:  "Show the commands, or how to use one",
	Usage:    []string{"[COMMAND]"},
	Examples: []cli.Example{{Purpose: "Read about exec", Line: "awf help exec"}},
	Setup: func(*pflag.FlagSet) cli.Action {
		return func(_ context.Context, call *cli.Call) error {
			return call.App.Help(call.Stdout, call.Args...)
		}
	},
}
