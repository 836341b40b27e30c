package main

import (
	"cmp"
	"context"
	"os"
	"time"

	"github.com/spf13/pflag"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/connection"
	"github.com/awf/awf/cmd/awf/internal/taskview"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/text"
)

var taskStartCommand = &cli.Command{
	Name:    "task start",
	Summary: "Start a command that outlives the connection",
	Usage:   []string{"TARGETS [FLAGS] -c SCRIPT", "TARGETS [FLAGS] -- ARGV..."},
	Details: `
It prints the task's id. If the task ends within --wait, its output goes to stderr
and its exit code becomes awf's.
` + targetLists,
	Examples: []cli.Example{{
		Purpose: "Start a long job, once",
		Line:    "awf task start gpu1 --label train --key run-7 -- python train.py",
	}, {
		Purpose: "Start one on each of eight machines",
		Line:    "awf task start 'gpu[1-8]' --label train -- python train.py",
	}},
	TakesRest: true,
	Setup:     setupTaskStart,
}

func setupTaskStart(flags *pflag.FlagSet) cli.Action {
	var spec envs.TaskSpec
	var wait, timeout cli.Duration
	line := commandFlags(flags)
	flags.StringVar(&spec.Label, "label", "", "call it `LABEL` (default: the start of the command)")
	flags.StringVar(&spec.Key, "key", "", "start nothing if a task has this `KEY`, and print that one's id")
	flags.StringVar(&spec.Owner, "owner", "", "put it in the queue of `NAME` (default cli)")
	flags.Var(&wait, "wait", "wait up to `DURATION` for its end; at most 10m")
	flags.Var(&timeout, "timeout", "stop it once it has run for `DURATION`")
	terminal := flags.BoolP("tty", "t", false, "run it on a terminal, for awf task attach")
	flags.BoolVarP(&spec.NoStdin, "no-stdin", "n", false, "give it no input")
	flags.IntVar(&spec.MaxRunning, "max-running", 0,
		"wait until fewer than `N` earlier tasks run (default $AWF_MAX_TASKS, or 16)")
	flags.Var((*cli.Size)(&spec.MaxLog), "max-log", "keep at most `SIZE` of its output (default 1G)")
	noFlush := connection.FlushFlag(flags)
	asJSON := cli.JSONFlag(flags)
	hosts := connection.HostsFlags(flags)
	conn := connection.Flags(flags)

	return func(ctx context.Context, call *cli.Call) error {
		list, command, err := line.parse(call)
		if err != nil {
			return err
		}
		if err := hosts.ParseKeepingPath(list); err != nil {
			return err
		}
		if err := resolveMaxRunning(flags, &spec); err != nil {
			return err
		}

		spec.Command = command
		spec.Command.Timeout = time.Duration(timeout)
		if !flags.Changed("label") {
			spec.Label = text.Label(cmp.Or(command.Script, text.Quote(command.Argv...)))
		}
		if *terminal {
			taskview.OnTerminal(call, &spec)
		}

		beginFlush := conn.Flusher(*noFlush)
		start := func(ctx context.Context, call *cli.Call, target string) error {
			flush := beginFlush(ctx, target)
			host, err := conn.TaskHost(ctx, call, target)
			if err != nil {
				return err
			}
			err = host.Once(ctx, func(env envs.ExecutionEnv) error {
				return connection.AwaitFlush(ctx, call, flush, env)
			})
			if err != nil {
				return err
			}
			return host.Start(ctx, spec, time.Duration(wait), *asJSON)
		}
		return hosts.RunReporting(ctx, call, conn, *asJSON, start)
	}
}

// resolveMaxRunning lets AWF_MAX_TASKS stand in for --max-running, and checks the value.
func resolveMaxRunning(flags *pflag.FlagSet, spec *envs.TaskSpec) error {
	invalid := cli.Usagef("--max-running and AWF_MAX_TASKS take a number above 0")
	if limit := os.Getenv("AWF_MAX_TASKS"); limit != "" && !flags.Changed("max-running") {
		if err := flags.Set("max-running", limit); err != nil {
			return invalid
		}
	}
	if flags.Changed("max-running") && spec.MaxRunning < 1 {
		return invalid
	}
	return nil
}
