package main

import (
	"context"
	"strings"

	"github.com/spf13/pflag"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/connection"
	"github.com/awf/awf/cmd/awf/internal/foreground"
	"github.com/awf/awf/cmd/awf/internal/taskview"
	"github.com/awf/awf/envs"
)

var taskOutputCommand = &cli.Command{
	Name:    "task output",
	Summary: "Print a task's output",
	Usage:   []string{"TARGETS ID [FLAGS]"},
	Details: "\nBy default it prints the last 2,000 lines or 50 KiB." + taskLists,
	Examples: []cli.Example{{
		Purpose: "Follow all of it, across lost connections",
		Line:    "awf task output gpu1 train --all -f",
	}},
	Setup: setupTaskOutput,
}

func setupTaskOutput(flags *pflag.FlagSet) cli.Action {
	var opts envs.ReadTaskOptions
	all := flags.Bool("all", false, "start at the beginning")
	flags.Int64Var(&opts.From, "from", 0, "start at this byte `OFFSET`")
	flags.BoolVarP(&opts.Follow, "follow", "f", false, "go on until the task ends")
	asJSON := cli.JSONFlag(flags)
	hosts := connection.HostsFlags(flags)

	show := onTasks(flags, hosts, asJSON, func(ctx context.Context, h *taskview.Host, id string) error {
		opts := opts // Each target has an offset of its own.
		startGiven := *all || flags.Changed("from")
		if *asJSON {
			return h.Once(ctx, func(env envs.ExecutionEnv) error {
				snapshot, err := env.TaskOutput(ctx, id, envs.TaskOutputOptions{From: opts.From, Head: startGiven})
				if err != nil {
					return err
				}
				return h.PrintJSON(h.SnapshotJSON(snapshot))
			})
		}

		if !startGiven {
			end, err := h.Tail(ctx, id)
			if err != nil || !opts.Follow {
				return err
			}
			opts.From = end
		}
		_, err := h.Read(ctx, id, opts, h.Stdout)
		return err
	})

	return func(ctx context.Context, call *cli.Call) error {
		if opts.From < 0 {
			return cli.Usagef("--from cannot be negative")
		}
		if *asJSON && opts.Follow {
			return cli.Usagef("--json prints one piece, and cannot follow: repeat it with --from")
		}
		if opts.Follow {
			hosts.AllAtOnce()
		}
		return show(ctx, call)
	}
}

var taskInputCommand = &cli.Command{
	Name:    "task input",
	Summary: "Write to a task's stdin",
	Usage:   []string{"TARGET ID [FLAGS] [TEXT]"},
	Details: `
TEXT goes as it is, with no newline added. Without it, awf's stdin goes, unless
that is a terminal and --eof is given.` + taskNames,
	Examples: []cli.Example{{Purpose: "Answer a question", Line: "echo yes | awf task input db1 migrate"}},
	Setup: func(flags *pflag.FlagSet) cli.Action {
		eof := flags.Bool("eof", false, "close its input afterwards")
		action := onTask(flags, func(ctx context.Context, h *taskview.Host, id string) error {
			return h.Once(ctx, func(env envs.ExecutionEnv) error {
				return taskview.Feed(ctx, env, id, h.Stdin, *eof)
			})
		})
		return func(ctx context.Context, call *cli.Call) error {
			if len(call.Args) == 3 {
				call.Stdin = strings.NewReader(call.Args[2])
				call.Args = call.Args[:2]
			} else if *eof && foreground.IsTerminal(call.Stdin) {
				call.Stdin = strings.NewReader("")
			}
			return action(ctx, call)
		}
	},
}

var taskAttachCommand = &cli.Command{
	Name:    "task attach",
	Summary: "Connect your terminal to a task's",
	Usage:   []string{"TARGET ID [FLAGS]"},
	Details: `
Ctrl-\ detaches, and so does ~. at the start of a line, where ~~ types one ~.
A lost connection is resumed for as long as you stay attached.` + taskNames,
	Examples: []cli.Example{{
		Purpose: "Return to a task that was started with -t",
		Line:    "awf task attach dev top",
	}},
	Setup: func(flags *pflag.FlagSet) cli.Action {
		conn := connection.Flags(flags)
		conn.ResumeForever()
		find := (*taskview.Host).FindTerminal
		return onFoundTask(conn, find, func(ctx context.Context, h *taskview.Host, id string) error {
			return h.Attach(ctx, id)
		})
	},
}
