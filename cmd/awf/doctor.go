package main

import (
	"context"

	"github.com/spf13/pflag"

	"github.com/awf/awf"
	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/connection"
	"github.com/awf/awf/cmd/awf/internal/doctor"
	"github.com/awf/awf/envs"
)

var doctorCommand = &cli.Command{
	Name:    "doctor",
	Summary: "Find out why a connection fails, or is slow",
	Usage:   []string{"TARGET [FLAGS]"},
	Details: "\nIt times each step of connecting, and names the fix for the one that fails. It also\n" +
		"lists the settings of your SSH configuration that awf leaves out.",
	Examples: []cli.Example{{Purpose: "Check a host", Line: "awf doctor web1"}},
	Setup: func(flags *pflag.FlagSet) cli.Action {
		asJSON := cli.JSONFlag(flags)
		conn := connection.FlagsWithoutResume(flags)
		return func(ctx context.Context, call *cli.Call) error {
			target, err := connection.ExpectTarget(call)
			if err != nil {
				return err
			}
			report := doctor.Examine(ctx, target, func(ctx context.Context) (envs.ExecutionEnv, error) {
				// This does not use conn.Open, because a held connection would skip every step.
				return awf.Open(ctx, target, conn.Resolve(call))
			})
			if !*asJSON {
				report.Print(call.Stdout)
			} else if err := call.PrintJSON(report); err != nil {
				return err
			}
			if !report.OK {
				return cli.Exit(cli.ExitFailure, nil)
			}
			return nil
		}
	},
}
