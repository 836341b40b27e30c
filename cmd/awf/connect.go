package main

import (
	"context"
	"time"

	"github.com/spf13/pflag"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/connection"
	"github.com/awf/awf/cmd/awf/internal/fleet"
	"github.com/awf/awf/cmd/awf/internal/foreground"
	"github.com/awf/awf/cmd/awf/internal/heldview"
)

var connectCommand = &cli.Command{
	Name:    "connect",
	Summary: "Log in once, and hold the connection for later commands",
	Usage:   []string{"TARGETS [FLAGS]"},
	Details: `
Later commands with the same target and connection flags use it by themselves. A
lost link is resumed for as long as the connection is held, or for the time of
--resume. AWF_PERSIST=10m holds the connection of every command.
` + targetLists,
	Examples: []cli.Example{{
		Purpose: "Type the second factor once a day",
		Line:    "awf connect web1 --idle 8h",
	}},
	Setup: setupConnect,
}

func setupConnect(flags *pflag.FlagSet) cli.Action {
	idle := cli.Duration(10 * time.Minute)
	flags.Var(&idle, "idle", "disconnect after `DURATION` without a command")
	asJSON := cli.JSONFlag(flags)
	hosts := connection.HostsFlags(flags)
	hosts.Layout = fleet.Plain
	conn := connection.Flags(flags)
	return func(ctx context.Context, call *cli.Call) error {
		if err := hosts.Expect(call); err != nil {
			return err
		}
		if hosts.HasLocal() {
			return cli.Usagef("this machine needs no connection: name a host")
		}
		if idle == 0 {
			return cli.Usagef("--idle must be more than 0; to hold it for long, write 365d")
		}

		return hosts.Run(ctx, call, conn, func(ctx context.Context, call *cli.Call, target string) error {
			status, err := conn.Hold(ctx, call, target, time.Duration(idle))
			if err != nil {
				return connection.WithJSONFailure(call, target, foreground.Unreachable(err), *asJSON)
			}
			if conn.Target(target) != target {
				status.Target = target
			}
			return heldview.PrintConnected(call, status, *asJSON)
		})
	}
}
