package main

import (
	"context"

	"github.com/spf13/pflag"

	"github.com/awf/awf/cmd/awf/internal/cli"
)

var helpCommand = &cli.Command{
	Name:     "help",
	Summary:  "Show the commands, or how to use one",
	Usage:    []string{"[COMMAND]", "--man"},
	Examples: []cli.Example{{Purpose: "Read about exec", Line: "awf help exec"}},
	Setup: func(flags *pflag.FlagSet) cli.Action {
		manual := flags.Bool("man", false, "print all help as a man page")
		return func(_ context.Context, call *cli.Call) error {
			if !*manual {
				return call.App.Help(call.Stdout, call.Args...)
			}
			if err := call.Expect(); err != nil {
				return err
			}
			return call.App.Manual(call.Stdout)
		}
	},
}
