package main

import (
	"context"

	"github.com/spf13/pflag"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/connection"
	"github.com/awf/awf/cmd/awf/internal/taskview"
)

// onTask returns the action of a command that takes TARGET and ID. Call it after
// declaring the command's own flags.
func onTask(flags *pflag.FlagSet, action taskAction) cli.Action {
	return onFoundTask(connection.Flags(flags), (*taskview.Host).Find, action)
}

type taskAction func(ctx context.Context, h *taskview.Host, id string) error

// onFoundTask is [onTask] with the command's own dialer, and its own way to turn ID into a task's id.
func onFoundTask(
	conn *connection.Dialer, find func(*taskview.Host, context.Context, string) (string, error), action taskAction,
) cli.Action {
	return func(ctx context.Context, call *cli.Call) error {
		target, err := connection.ExpectTarget(call, "ID")
		if err != nil {
			return err
		}
		host, err := conn.TaskHost(ctx, call, target)
		if err != nil {
			return err
		}
		id, err := find(host, ctx, call.Args[1])
		if err != nil {
			return err
		}
		return action(ctx, host, id)
	}
}

// taskNames is the help of every command that takes a task's ID.
const taskNames = "\nID is a task's id, the start of one, or a label. A shared label names the\n" +
	"running task if just one runs, and otherwise the newest."
