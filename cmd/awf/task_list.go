package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/pflag"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/connection"
	"github.com/awf/awf/cmd/awf/internal/fleet"
	"github.com/awf/awf/cmd/awf/internal/taskview"
	"github.com/awf/awf/envs"
)

var taskListCommand = &cli.Command{
	Name:     "task list",
	Summary:  "List a machine's tasks",
	Usage:    []string{"TARGETS [FLAGS]"},
	Details:  targetLists,
	Examples: []cli.Example{{Purpose: "See what runs, waits and has ended", Line: "awf task list gpu1"}},
	Setup:    setupTaskList,
}

func setupTaskList(flags *pflag.FlagSet) cli.Action {
	owner := flags.String("owner", "", "list only the tasks of `NAME`")
	asJSON := cli.JSONFlag(flags)
	hosts := connection.HostsFlags(flags)
	conn := connection.Flags(flags)
	list := conn.OnTaskHost(func(ctx context.Context, h *taskview.Host, env envs.Tasks) error {
		tasks, err := env.ListTasks(ctx, *owner)
		if err != nil {
			return err
		}
		if !*asJSON {
			return taskview.PrintTable(h.Stdout, tasks)
		}
		for _, task := range tasks {
			if err := h.PrintJSON(h.JSON(task)); err != nil {
				return err
			}
		}
		return nil
	})
	return func(ctx context.Context, call *cli.Call) error {
		if err := hosts.Expect(call); err != nil {
			return err
		}
		if *asJSON {
			hosts.Layout = fleet.Plain
		}
		return hosts.Run(ctx, call, conn, func(ctx context.Context, call *cli.Call, target string) error {
			return connection.WithJSONFailure(call, target, list(ctx, call, target), *asJSON)
		})
	}
}

// pruneReport is what awf task prune --json prints.
type pruneReport struct {
	Target string `json:"target"`
	Pruned int    `json:"pruned"`
}

var taskPruneCommand = &cli.Command{
	Name:    "task prune",
	Summary: "Delete old finished tasks",
	Usage:   []string{"TARGETS [FLAGS]"},
	Details: targetLists,
	Examples: []cli.Example{{
		Purpose: "Delete every finished task",
		Line:    "awf task prune gpu1 --older-than 0s",
	}},
	Setup: func(flags *pflag.FlagSet) cli.Action {
		age := cli.Duration(7 * 24 * time.Hour)
		flags.Var(&age, "older-than", "delete those that ended at least `DURATION` ago")
		asJSON := cli.JSONFlag(flags)
		hosts := connection.HostsFlags(flags)
		conn := connection.Flags(flags)
		prune := conn.OnTaskHost(func(ctx context.Context, h *taskview.Host, env envs.Tasks) error {
			pruned, err := env.PruneTasks(ctx, time.Duration(age))
			if err != nil {
				return err
			}
			if *asJSON {
				return h.PrintJSON(pruneReport{Target: h.Target, Pruned: pruned})
			}
			fmt.Fprintln(h.Stdout, pruned, "deleted")
			return nil
		})
		return func(ctx context.Context, call *cli.Call) error {
			if err := hosts.ExpectWith(call); err != nil {
				return err
			}
			return hosts.RunReporting(ctx, call, conn, *asJSON, prune)
		}
	},
}
