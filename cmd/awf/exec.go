package main

import (
	"context"
	"time"

	"github.com/spf13/pflag"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/connection"
	"github.com/awf/awf/cmd/awf/internal/fleet"
	"github.com/awf/awf/cmd/awf/internal/foreground"
)

var execCommand = &cli.Command{
	Name:    "exec",
	Summary: "Run a command on a machine",
	Usage:   []string{"TARGETS [FLAGS] -- ARGV...", "TARGETS [FLAGS] -c SCRIPT"},
	Details: `
A target is local, [user@]host or ssh://[user@]host[:port]. ARGV arrives as it is:
no shell reads it there. Ctrl-C is passed on, and a second one stops the command.

With -t the command has a terminal, as in awf shell, and all its output goes to
stdout.

If a watching sync leads to the target, the command waits for its latest changes.

The exit code is the command's own, or 128+n if signal n killed it, 124 on a
timeout, 126 if it cannot start, 127 if it is not found, and 255 if the host
could not be reached or was lost.
` + targetLists + `
With a list, each line starts with its target, every target gets the same input,
Ctrl-C stops them all, and the exit code is the highest.`,
	Examples: []cli.Example{
		{Purpose: "Run a program", Line: "awf exec web1 -- uname -a"},
		{
			Purpose: "Run a script in a directory, for ten minutes at most",
			Line:    "awf exec web1 -C app --timeout 10m -c 'git pull && make'",
		},
		{Purpose: "Compare twenty machines", Line: "awf exec 'web[01-20]' --group -- uname -r"},
		{Purpose: "Send it input", Line: "awf exec me@db1 -- psql < schema.sql"},
		{Purpose: "Run a full-screen program", Line: "awf exec web1 -t -- top"},
	},
	TakesRest: true,
	Eager:     true,
	Setup:     setupExec,
}

func setupExec(flags *pflag.FlagSet) cli.Action {
	line := commandFlags(flags)
	noStdin := flags.BoolP("no-stdin", "n", false, "give the command no input")
	terminal := flags.BoolP("tty", "t", false, "run the command on a terminal")
	var timeout cli.Duration
	flags.Var(&timeout, "timeout", "stop the command after `DURATION`, such as 90s or 1d")
	asJSON := cli.JSONFlag(flags)
	grouped := flags.Bool("group", false, "print each distinct output once, under the names of its targets")
	noFlush := connection.FlushFlag(flags)
	hosts := connection.HostsFlags(flags)
	conn := connection.Flags(flags)

	return func(ctx context.Context, call *cli.Call) error {
		list, command, err := line.parse(call)
		if err != nil {
			return err
		}
		if err := hosts.Parse(list); err != nil {
			return err
		}
		switch {
		case *grouped && *asJSON:
			return cli.Usagef("give either --group or --json, not both")
		case *terminal && (hosts.Listed || *grouped):
			return cli.Usagef("-t takes one target, and no --group")
		case *grouped:
			hosts.Layout = fleet.Grouped
			hosts.Listed = true
		case *asJSON:
			hosts.Layout = fleet.Plain
		}
		if *terminal {
			conn.ResumeForever()
		} else if !hosts.Listed {
			conn.ResumeIfWatched(call)
		}
		command.Timeout = time.Duration(timeout)
		// Many targets cannot share a keyboard.
		hasInput := !*noStdin && (!hosts.Listed || !foreground.IsTerminal(call.Stdin))

		beginFlush := conn.Flusher(*noFlush)
		return hosts.Run(ctx, call, conn, func(ctx context.Context, call *cli.Call, target string) error {
			flush := beginFlush(ctx, target)
			streams := foreground.Options{Stdout: call.Stdout, Stderr: call.Stderr, Terminal: *terminal}
			if hasInput {
				streams.Stdin = call.Stdin
			}
			if !*asJSON {
				return conn.Exec(ctx, call, target, flush, command, streams)
			}

			stdout := foreground.Capture{Shared: hosts.Listed}
			stderr := foreground.Capture{Shared: hosts.Listed}
			streams.Stdout, streams.Stderr = &stdout, &stderr
			status := conn.Exec(ctx, call, target, flush, command, streams)
			if err := call.PrintJSON(foreground.NewReport(target, status, &stdout, &stderr)); err != nil {
				return err
			}
			return status
		})
	}
}
