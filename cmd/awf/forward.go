package main

import (
	"context"

	"github.com/spf13/pflag"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/connection"
	"github.com/awf/awf/cmd/awf/internal/forward"
)

var forwardCommand = &cli.Command{
	Name:    "forward",
	Summary: "Forward ports and sockets to or from a machine",
	Usage:   []string{"TARGET [-L SPEC]... [-R SPEC]... [-D [BIND:]PORT]... [FLAGS]"},
	Details: `
SPEC is [BIND:]PORT:HOST:PORT, as for ssh. Either half may be the path of a Unix
socket instead, which has a slash in it. An IPv6 address goes in brackets. BIND
is 127.0.0.1 unless given, and * is every address. Port 0 takes a free port.
A port alone, such as 3000, means 3000:localhost:3000. Without -L, -R or -D, awf
uses the target's LocalForward, RemoteForward and DynamicForward from ssh_config.

It prints what it listens on and runs until it is stopped. Open connections carry
on when the link is lost and comes back.`,
	Examples: []cli.Example{
		{
			Purpose: "Reach a database that only web1 can see",
			Line:    "awf forward web1 -L 5432:db.internal:5432",
		},
		{Purpose: "Let web1 reach a server on this machine", Line: "awf forward web1 -R 8000:localhost:3000"},
		{Purpose: "Browse as web1, through a SOCKS5 proxy", Line: "awf forward web1 -D 1080"},
		{Purpose: "Put a Unix socket on a free port", Line: "awf forward web1 -L 0:/run/app.sock --json"},
	},
	Setup: setupForward,
}

func setupForward(flags *pflag.FlagSet) cli.Action {
	specs := forward.Flags(flags)
	asJSON := cli.JSONFlag(flags)
	conn := connection.Flags(flags)
	conn.ResumeForever()

	return func(ctx context.Context, call *cli.Call) error {
		target, err := connection.ExpectTarget(call)
		if err != nil {
			return err
		}
		return specs.Serve(ctx, call, conn, target, *asJSON)
	}
}
