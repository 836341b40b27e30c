package main

import (
	"context"

	"github.com/spf13/pflag"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/connection"
	"github.com/awf/awf/cmd/awf/internal/syncs"
)

var syncsCommand = &cli.Command{
	Name:    "syncs",
	Summary: "List the watching syncs",
	Usage:   []string{"[--json]"},
	Details: `
It lists every awf sync --watch of yours on this machine, detached or not, with
its conflicts. See also awf syncs flush and awf syncs stop.`,
	Examples: []cli.Example{{Purpose: "See whether all is in step", Line: "awf syncs"}},
	Setup:    setupSyncs,
}

func setupSyncs(flags *pflag.FlagSet) cli.Action {
	asJSON := cli.JSONFlag(flags)
	return func(ctx context.Context, call *cli.Call) error {
		if err := call.Expect(); err != nil {
			return err
		}
		return syncs.List(ctx, call, *asJSON)
	}
}

var syncsFlushCommand = &cli.Command{
	Name:    "syncs flush",
	Summary: "Wait until the watching syncs have sent every change",
	Usage:   []string{"[TARGETS]"},
	Details: `
It flushes the syncs that have a side on one of TARGETS, or else all, and exits
with 1 if a file has failed or is in conflict. A sync's id may stand for a target.
awf exec and awf task start flush by themselves.
` + targetLists,
	Examples: []cli.Example{{Purpose: "Wait for the files before a reload", Line: "awf syncs flush dev"}},
	Setup:    func(*pflag.FlagSet) cli.Action { return flushSyncs },
}

func flushSyncs(ctx context.Context, call *cli.Call) error {
	if len(call.Args) == 0 {
		return syncs.FlushAll(ctx, call, nil)
	}
	if err := call.Expect("TARGETS"); err != nil {
		return err
	}
	hosts, err := connection.ExpandHosts(call.Args[0])
	if err != nil {
		return err
	}
	return syncs.FlushAll(ctx, call, hosts)
}

var syncsStopCommand = &cli.Command{
	Name:    "syncs stop",
	Summary: "End watching syncs",
	Usage:   []string{"ID...", "--all"},
	Details: `
It returns once they have ended. Changes that they have not yet sent stay behind:
run awf syncs flush first.`,
	Examples: []cli.Example{{Purpose: "End every one", Line: "awf syncs stop --all"}},
	Setup:    setupSyncsStop,
}

func setupSyncsStop(flags *pflag.FlagSet) cli.Action {
	all := flags.Bool("all", false, "end every watching sync")
	return func(ctx context.Context, call *cli.Call) error {
		switch {
		case *all && len(call.Args) > 0:
			return cli.Usagef("give either ID or --all, not both")
		case !*all && len(call.Args) == 0:
			return call.Expect("ID")
		}
		return syncs.Stop(ctx, call, call.Args)
	}
}
