package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/pflag"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/connection"
	"github.com/awf/awf/cmd/awf/internal/connflags"
	"github.com/awf/awf/cmd/awf/internal/held"
	"github.com/awf/awf/internal/targets"
	"github.com/awf/awf/internal/text"
	"github.com/awf/awf/transport"
)

var disconnectCommand = &cli.Command{
	Name:    "disconnect",
	Summary: "End held connections",
	Usage:   []string{"TARGETS [FLAGS]", "--all"},
	Details: `
Commands that run through them are stopped; tasks go on. With connection flags, it
ends only the connection that was made with them.
` + targetLists,
	Examples: []cli.Example{{Purpose: "End those to one host", Line: "awf disconnect web1"}},
	Setup:    setupDisconnect,
}

func setupDisconnect(flags *pflag.FlagSet) cli.Action {
	all := flags.Bool("all", false, "end every held connection")
	conn := connection.Flags(flags)
	return func(ctx context.Context, call *cli.Call) error {
		var names []string
		var err error
		if *all {
			err = call.Expect()
		} else if err = call.Expect("TARGETS"); err == nil {
			names, err = targets.Expand(call.Args[0])
		}
		if err != nil {
			return cli.Usage(err)
		}
		connections, err := held.List(ctx)
		if err != nil {
			return err
		}
		var chosen []held.Connection
		if *all {
			chosen = connections
		}
		anyFlags, given := connflags.FlagsOf(conn.Options).IsZero(), connflags.FlagsOf(conn.Resolve(call).Transport)
		for _, name := range names {
			// A name as awf connections shows it, such as host:2222, need not be a target.
			if target, err := transport.ParseTarget(name); err == nil {
				name = target.Name()
			}
			matches := slices.DeleteFunc(slices.Clone(connections), func(c held.Connection) bool {
				return c.Target != name || !anyFlags && !c.Flags.Equal(given.Destination())
			})
			if chosen = append(chosen, matches...); len(matches) == 0 {
				fmt.Fprintf(call.Stderr, "awf: %s: %v\n", text.Escape(name), held.ErrNotHeld)
			}
		}
		for _, c := range chosen {
			if err := c.Stop(ctx); err != nil {
				return err
			}
		}
		return nil
	}
}
