package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"text/tabwriter"

	"github.com/spf13/pflag"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/held"
	"github.com/awf/awf/cmd/awf/internal/heldview"
	"github.com/awf/awf/internal/text"
)

var connectionsCommand = &cli.Command{
	Name:     "connections",
	Summary:  "List the held connections",
	Usage:    []string{"[--json]"},
	Examples: []cli.Example{{Purpose: "See which hosts need no login", Line: "awf connections"}},
	Setup:    setupConnections,
}

func setupConnections(flags *pflag.FlagSet) cli.Action {
	asJSON := cli.JSONFlag(flags)
	return func(ctx context.Context, call *cli.Call) error {
		if err := call.Expect(); err != nil {
			return err
		}
		connections, err := held.List(ctx)
		if err != nil {
			return err
		}
		slices.SortFunc(connections, func(a, b held.Connection) int {
			return cmp.Or(cmp.Compare(a.Target, b.Target), a.Since.Compare(b.Since))
		})
		table := tabwriter.NewWriter(call.Stdout, 0, 0, 2, ' ', 0)
		if !*asJSON && len(connections) > 0 {
			fmt.Fprintln(table, "TARGET\tSTATE\tSINCE\tIDLE LIMIT\tCLIENTS\tFLAGS")
		}
		for _, c := range connections {
			if r := heldview.Describe(c); !*asJSON {
				fmt.Fprintf(table, "%s\t%s\t%s\t%v\t%d\t%s\n", r.Target, r.State, text.When(r.Since), c.Idle, r.Clients, text.Escape(text.Quote(r.Flags...)))
			} else if err := call.PrintJSON(r); err != nil {
				return err
			}
		}
		return table.Flush()
	}
}
