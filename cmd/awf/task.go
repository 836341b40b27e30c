package main

import (
	"context"

	"github.com/spf13/pflag"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/foreground"
	"github.com/awf/awf/cmd/awf/internal/taskview"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/redial"
)

// taskHost connects to a target, and again whenever a command on its tasks needs to.
func (c *connection) taskHost(ctx context.Context, call *cli.Call, target string) (*taskview.Host, error) {
	open := func(ctx context.Context) (envs.ExecutionEnv, error) { return c.open(ctx, call, target) }
	link := redial.New(open, redial.Options{Lost: envs.ErrConnectionLost, Name: target, Notices: cli.Lines(call.Stderr)})
	_, err := link.Conn(ctx)
	if call.Cleanup(link.Close); err != nil {
		return nil, foreground.Unreachable(err)
	}
	return &taskview.Host{Call: call, Target: target, Link: link}, nil
}

// onTask returns the action of a command that takes TARGET and ID. It must come
// after the command's own flags.
func onTask(flags *pflag.FlagSet, action func(ctx context.Context, h *taskview.Host, id string) error) cli.Action {
	conn := connectionFlags(flags)
	return func(ctx context.Context, call *cli.Call) error {
		target, err := expectTarget(call, "ID")
		if err != nil {
			return err
		}
		host, err := conn.taskHost(ctx, call, target)
		if err != nil {
			return err
		}
		id, err := host.Find(ctx, call.Args[1])
		if err != nil {
			return err
		}
		return action(ctx, host, id)
	}
}

const taskNames = "\nID is a task's id, the start of one, or a label, which names its newest task."
