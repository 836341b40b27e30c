package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/pflag"

	"github.com/awf/awf"
	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/fleet"
	"github.com/awf/awf/cmd/awf/internal/foreground"
	"github.com/awf/awf/cmd/awf/internal/held"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/transport"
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
	hosts := hostsFlags(flags)
	hosts.Layout = fleet.Plain
	conn := connectionFlags(flags)
	return func(ctx context.Context, call *cli.Call) error {
		switch err := hosts.expect(call); {
		case err != nil:
			return err
		case slices.Contains(hosts.names, "local"):
			return cli.Usagef("this machine needs no connection: name a host")
		case idle == 0:
			return cli.Usagef("--idle must be more than 0; to hold it for long, write 365d")
		}
		return hosts.run(ctx, call, conn, func(ctx context.Context, call *cli.Call, target string) error {
			request := held.Request{Target: target, Options: conn.resolve(call).Transport, Idle: time.Duration(idle)}
			status, err := conn.holders.Hold(ctx, request)
			switch {
			case err != nil:
				return withJSONFailure(call, target, foreground.Unreachable(err), *asJSON)
			case *asJSON:
				return call.PrintJSON(describeHeld(held.Connection{Status: status, Live: true}))
			}
			_, err = fmt.Fprintf(call.Stdout, "%s: connected, until it is idle for %v\n", status.Target, status.Idle)
			return err
		})
	}
}

// openToHold is how a holder connects.
func openToHold(ctx context.Context, target string, opts transport.Options) (envs.ExecutionEnv, error) {
	return awf.Open(ctx, target, awf.Options{Transport: opts})
}
