package main

import (
	"context"

	"github.com/spf13/pflag"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/connection"
	"github.com/awf/awf/cmd/awf/internal/fleet"
	"github.com/awf/awf/cmd/awf/internal/taskview"
	"github.com/awf/awf/envs"
)

var taskNoticesCommand = &cli.Command{
	Name:    "task notices",
	Summary: "Show the tasks whose end nobody has acknowledged",
	Usage:   []string{"TARGETS [FLAGS]"},
	Details: `
Each comes with its last output. An end that you acknowledge is not reported
to the task's owner either: the owner of an agent's tasks is mcp.` + "\n" + targetLists,
	Examples: []cli.Example{
		{Purpose: "See what has ended while you were away", Line: "awf task notices gpu1"},
		{Purpose: "Show the ends of your own tasks once", Line: "awf task notices gpu1 --owner cli --ack"},
	},
	Setup: setupTaskNotices,
}

func setupTaskNotices(flags *pflag.FlagSet) cli.Action {
	var opts taskview.NoticesOptions
	flags.StringVar(&opts.Owner, "owner", "", "show only the tasks of `NAME`")
	flags.BoolVar(&opts.Acknowledge, "ack", false, "acknowledge what is shown, so that it is not shown again")
	asJSON := cli.JSONFlag(flags)
	hosts := connection.HostsFlags(flags)
	conn := connection.Flags(flags)
	show := conn.OnTaskHost(func(ctx context.Context, h *taskview.Host, env envs.Tasks) error {
		return h.Notices(ctx, env, opts)
	})
	return func(ctx context.Context, call *cli.Call) error {
		if err := hosts.Expect(call); err != nil {
			return err
		}
		opts.JSON = *asJSON
		if opts.JSON {
			hosts.Layout = fleet.Plain
		}
		return hosts.Run(ctx, call, conn, func(ctx context.Context, call *cli.Call, target string) error {
			return connection.WithJSONFailure(call, target, show(ctx, call, target), opts.JSON)
		})
	}
}
