package main

import (
	"context"

	"github.com/spf13/pflag"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/connection"
	"github.com/awf/awf/cmd/awf/internal/foreground"
	"github.com/awf/awf/cmd/awf/internal/lsview"
)

var lsCommand = &cli.Command{
	Name:    "ls",
	Summary: "List a directory on a machine",
	Usage:   []string{"TARGET:PATH [FLAGS]"},
	Details: `
It prints the mode, size, time and name of each entry, hidden ones too, sorted by
name. A link to a directory is followed, and any other file is shown by itself.
A PATH without TARGET: is on this machine.`,
	Examples: []cli.Example{
		{Purpose: "List the home directory", Line: "awf ls web1:"},
		{Purpose: "Print only the names", Line: "awf ls web1:/var/log --json | jq -r .name"},
	},
	Setup: setupLs,
}

func setupLs(flags *pflag.FlagSet) cli.Action {
	asJSON := cli.JSONFlag(flags)
	conn := connection.Flags(flags)

	return func(ctx context.Context, call *cli.Call) error {
		if err := call.Expect("TARGET:PATH"); err != nil {
			return err
		}
		at, err := conn.ParsePlace(call.Args[0])
		if err != nil {
			return err
		}
		env, err := conn.Open(ctx, call, at.Target)
		if err != nil {
			return foreground.Unreachable(err)
		}
		defer env.Close()

		entries, err := lsview.List(ctx, env, at.Path)
		if err != nil {
			return foreground.OnHost(at.Target, lsview.SuggestColon(call.Args[0], err))
		}
		if *asJSON {
			return lsview.PrintJSON(call, entries)
		}
		return lsview.PrintEntries(call.Stdout, entries)
	}
}
