package main

import (
	"context"

	"github.com/spf13/pflag"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/connection"
	"github.com/awf/awf/cmd/awf/internal/watchview"
)

var watchCommand = &cli.Command{
	Name:    "watch",
	Summary: "Print the paths that change on a machine",
	Usage:   []string{"TARGET:PATH... [FLAGS]"},
	Details: `
It prints each path that is created, changed or removed, until it is stopped.
PATH is a file or a directory, and need not exist yet. With several machines,
each line starts with its TARGET.

It says on stderr when it is watching. If changes may have been missed, it says
that too, and prints each PATH itself.`,
	Examples: []cli.Example{
		{Purpose: "Watch a tree", Line: "awf watch web1:app -r --exclude node_modules"},
		{Purpose: "Wait for a file", Line: "awf watch web1:/tmp/done --json"},
	},
	Setup: setupWatch,
}

func setupWatch(flags *pflag.FlagSet) cli.Action {
	var job watchview.Job
	flags.BoolVarP(&job.Recursive, "recursive", "r", false, "watch directories at every depth")
	flags.StringArrayVar(&job.Exclude, "exclude", nil, "leave out names that match `GLOB`; may be repeated")
	flags.BoolVar(&job.Poll, "poll", false, "poll, even where the kernel could report changes")
	asJSON := cli.JSONFlag(flags)
	conn := connection.Flags(flags)
	conn.ResumeForever()

	return func(ctx context.Context, call *cli.Call) error {
		job.JSON = *asJSON
		return job.Run(ctx, call, conn)
	}
}
