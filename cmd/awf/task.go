package main

import (
	"context"

	"github.com/spf13/pflag"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/connection"
	"github.com/awf/awf/cmd/awf/internal/fleet"
	"github.com/awf/awf/cmd/awf/internal/taskview"
)

// onTask returns the action of a command that takes TARGET and ID. Call it after
// declaring the command's own flags.
func onTask(flags *pflag.FlagSet, action taskAction) cli.Action {
	return onFoundTask(connection.Flags(flags), (*taskview.Host).Find, action)
}

type taskAction func(ctx context.Context, h *taskview.Host, id string) error

type taskFinder func(h *taskview.Host, ctx context.Context, name string) (id string, err error)

// onFoundTask is [onTask] with the command's own dialer, and its own way to turn ID into a task's id.
func onFoundTask(conn *connection.Dialer, find taskFinder, action taskAction) cli.Action {
	return func(ctx context.Context, call *cli.Call) error {
		target, err := connection.ExpectTarget(call, "ID")
		if err != nil {
			return err
		}
		return withTask(conn, find, call.Args[1], action)(ctx, call, target)
	}
}

// onTasks is [onTask] for a command that takes TARGETS.
func onTasks(flags *pflag.FlagSet, hosts *connection.Hosts, asJSON *bool, action taskAction) cli.Action {
	conn := connection.Flags(flags)
	return func(ctx context.Context, call *cli.Call) error {
		if err := hosts.ExpectWith(call, "ID"); err != nil {
			return err
		}
		return hosts.RunReporting(ctx, call, conn, *asJSON, withTask(conn, (*taskview.Host).Find, call.Args[1], action))
	}
}

// withTask returns an action that connects to its target, and runs action on the task of that name.
func withTask(conn *connection.Dialer, find taskFinder, name string, action taskAction) fleet.Action {
	return func(ctx context.Context, call *cli.Call, target string) error {
		host, err := conn.TaskHost(ctx, call, target)
		if err != nil {
			return err
		}
		id, err := find(host, ctx, name)
		if err != nil {
			return err
		}
		return action(ctx, host, id)
	}
}

// taskLists is the help of every command that takes TARGETS and a task's ID.
const taskLists = taskNames + "\n" + targetLists + "\nIds differ from host to host, so give a list a label."

// taskNames is the help of every command that takes a task's ID.
const taskNames = "\nID is a task's id, the start of one, or a label. A shared label names the\n" +
	"running task if just one runs, and otherwise the newest."
