package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/pflag"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/connection"
	"github.com/awf/awf/cmd/awf/internal/fleet"
	"github.com/awf/awf/cmd/awf/internal/foreground"
	"github.com/awf/awf/cmd/awf/internal/held"
	"github.com/awf/awf/cmd/awf/internal/heldview"
)

var connectCommand = &cli.Command{
	Name:    "connect",
	Summary: "Log in once, and hold the connection for later commands",
	Usage:   []string{"TARGETS [FLAGS]"},
	Details: `
Later commands with the same target and connection flags use it by themselves. If
it breaks, the next one replaces it. AWF_PERSIST=10m does this for every command.
` + targetLists,
	Examples: []cli.Example{{Purpose: "Type the second factor once a day", Line: "awf connect web1 --idle 8h"}},
	Setup:    setupConnect,
}

func setupConnect(flags *pflag.FlagSet) cli.Action {
	idle := cli.Duration(10 * time.Minute)
	flags.Var(&idle, "idle", "disconnect after `DURATION` without a command")
	asJSON := cli.JSONFlag(flags)
	hosts := connection.HostsFlags(flags)
	hosts.Layout = fleet.Plain
	conn := connection.Flags(flags)
	return func(ctx context.Context, call *cli.Call) error {
		switch err := hosts.Expect(call); {
		case err != nil:
			return err
		case slices.Contains(hosts.Names, "local"):
			return cli.Usagef("this machine needs no connection: name a host")
		case idle == 0:
			return cli.Usagef("--idle must be more than 0; to hold it for long, write 365d")
		}
		return hosts.Run(ctx, call, conn, func(ctx context.Context, call *cli.Call, target string) error {
			request := held.Request{Target: target, Options: conn.Resolve(call).Transport, Idle: time.Duration(idle)}
			status, err := conn.Holders.Hold(ctx, request)
			switch {
			case err != nil:
				return connection.WithJSONFailure(call, target, foreground.Unreachable(err), *asJSON)
			case *asJSON:
				return call.PrintJSON(heldview.Describe(held.Connection{Status: status, Live: true}))
			}
			_, err = fmt.Fprintf(call.Stdout, "%s: connected, until it is idle for %v\n", status.Target, status.Idle)
			return err
		})
	}
}
