package main

import (
	"context"
	"fmt"

	"github.com/spf13/pflag"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/connection"
	"github.com/awf/awf/cmd/awf/internal/foreground"
	"github.com/awf/awf/cmd/awf/internal/taskview"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/text"
)

var taskWaitCommand = &cli.Command{
	Name:    "task wait",
	Summary: "Wait for a task, and exit with its code",
	Usage:   []string{"TARGETS ID [FLAGS]"},
	Details: "\nIt exits with 124 if the task timed out, and 125 if it ended without a code." + taskLists,
	Examples: []cli.Example{{
		Purpose: "Go on once it has succeeded",
		Line:    "awf task wait gpu1 train && awf cp gpu1:model.bin .",
	}, {
		Purpose: "Wait for it on eight machines",
		Line:    "awf task wait 'gpu[1-8]' train",
	}},
	Setup: func(flags *pflag.FlagSet) cli.Action {
		asJSON := cli.JSONFlag(flags)
		hosts := connection.HostsFlags(flags)
		return onTasks(flags, hosts, asJSON, func(ctx context.Context, h *taskview.Host, id string) error {
			task, err := h.Wait(ctx, id)
			if err != nil {
				return err
			}
			if *asJSON {
				if err := h.PrintJSON(h.JSON(task)); err != nil {
					return err
				}
			}
			return foreground.TaskStatus(h.Target, task)
		})
	},
}

var taskStopCommand = &cli.Command{
	Name:     "task stop",
	Summary:  "Stop a task and all that it started",
	Usage:    []string{"TARGETS ID [FLAGS]"},
	Details:  "\nIts processes get TERM, then KILL after 2 seconds." + taskLists,
	Examples: []cli.Example{{Purpose: "Stop one", Line: "awf task stop gpu1 train"}},
	Setup: func(flags *pflag.FlagSet) cli.Action {
		asJSON := cli.JSONFlag(flags)
		hosts := connection.HostsFlags(flags)
		return onTasks(flags, hosts, asJSON, func(ctx context.Context, h *taskview.Host, id string) error {
			return h.Persist(ctx, func(env envs.ExecutionEnv) error {
				task, err := env.StopTask(ctx, id)
				if err != nil {
					return err
				}
				if *asJSON {
					return h.PrintJSON(h.JSON(task))
				}
				fmt.Fprintln(h.Stdout, text.Escape(task.ID+" "+taskview.Status(task)))
				return nil
			})
		})
	},
}

var taskDiscardCommand = &cli.Command{
	Name:     "task discard",
	Summary:  "Stop a task and hide it",
	Usage:    []string{"TARGETS ID [FLAGS]"},
	Details:  "\nIts files stay until they are pruned, and its key is free again." + taskLists,
	Examples: []cli.Example{{Purpose: "Take one off the list", Line: "awf task discard gpu1 train"}},
	Setup: func(flags *pflag.FlagSet) cli.Action {
		hosts := connection.HostsFlags(flags)
		return onTasks(flags, hosts, new(false), func(ctx context.Context, h *taskview.Host, id string) error {
			return h.Persist(ctx, func(env envs.ExecutionEnv) error {
				return env.DiscardTask(ctx, id, envs.DiscardTaskOptions{})
			})
		})
	},
}
