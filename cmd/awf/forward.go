package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/pflag"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/connection"
	"github.com/awf/awf/cmd/awf/internal/foreground"
	"github.com/awf/awf/cmd/awf/internal/forward"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/local"
	"github.com/awf/awf/internal/redial"
	"github.com/awf/awf/internal/text"
)

var forwardCommand = &cli.Command{
	Name:    "forward",
	Summary: "Forward ports and sockets to or from a machine",
	Usage:   []string{"TARGET [-L SPEC]... [-R SPEC]... [FLAGS]"},
	Details: `
SPEC is [BIND:]PORT:HOST:PORT, as for ssh. Either half may be the path of a Unix
socket instead, which has a slash in it. An IPv6 address goes in brackets. BIND
is 127.0.0.1 unless given, and * is every address. Port 0 takes a free port.

It prints what it listens on and runs until it is stopped. When the connection is
lost, it keeps its ports and reconnects.`,
	Examples: []cli.Example{
		{
			Purpose: "Reach a database that only web1 can see",
			Line:    "awf forward web1 -L 5432:db.internal:5432",
		},
		{Purpose: "Let web1 reach a server on this machine", Line: "awf forward web1 -R 8000:localhost:3000"},
		{Purpose: "Put a Unix socket on a free port", Line: "awf forward web1 -L 0:/run/app.sock --json"},
	},
	Setup: setupForward,
}

func setupForward(flags *pflag.FlagSet) cli.Action {
	var specs []forward.Spec
	add := func(direction forward.Direction) func(string) error {
		return func(s string) error {
			spec, err := forward.Parse(direction, s)
			specs = append(specs, spec)
			return err
		}
	}
	flags.FuncP("local", "L",
		"listen here and connect from the target, as `SPEC` says; may be repeated", add(forward.Local))
	flags.FuncP("remote", "R",
		"listen on the target and connect from here, as `SPEC` says; may be repeated", add(forward.Remote))
	asJSON := cli.JSONFlag(flags)
	conn := connection.Flags(flags)
	conn.ResumeForever()

	return func(ctx context.Context, call *cli.Call) error {
		target, err := connection.ExpectTarget(call)
		if err != nil {
			return err
		}
		if len(specs) == 0 {
			return cli.Usagef("nothing to forward: give -L or -R")
		}

		here, err := local.New(local.Options{})
		if err != nil {
			return err
		}
		defer here.Close()

		open := func(ctx context.Context) (envs.ExecutionEnv, error) { return conn.Open(ctx, call, target) }
		there := redial.New(open, redial.Options{Lost: envs.ErrConnectionLost, Name: target, Notices: call.Stderr})
		defer there.Close()
		if _, err := there.Conn(ctx); err != nil {
			return foreground.Unreachable(err)
		}

		forwarder := forward.Forwarder{Here: here, There: there, Target: target, Notices: call.Stderr}
		err = forwarder.Run(ctx, specs, func(b forward.Binding) error {
			if *asJSON {
				return call.PrintJSON(b)
			}
			return printBinding(call.Stdout, target, b)
		})
		if envs.KindOf(err) == envs.ErrConnectionLost {
			return foreground.Unreachable(err)
		}
		return err
	}
}

// printBinding says where a forward listens and where it leads.
func printBinding(w io.Writer, target string, b forward.Binding) error {
	listener, dialer := "local", target
	if b.Direction == forward.Remote {
		listener, dialer = dialer, listener
	}
	line := fmt.Sprintf("%s on %s -> %s from %s", b.Listen, listener, b.To, dialer)
	_, err := fmt.Fprintln(w, text.Escape(line))
	return err
}
