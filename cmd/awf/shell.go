package main

import (
	"context"

	"github.com/spf13/pflag"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/connection"
	"github.com/awf/awf/cmd/awf/internal/foreground"
	"github.com/awf/awf/cmd/awf/internal/forward"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/text"
)

var shellCommand = &cli.Command{
	Name:    "shell",
	Summary: "Open a login shell on a machine",
	Usage:   []string{"TARGET [FLAGS]"},
	Details: `
Every key goes to the shell, Ctrl-C too. To leave a session that is stuck, type
Enter, ~ and a full stop. At the start of a line, ~~ types one ~.

If stdin is not a terminal, the shell gets none either, and reads its commands
from stdin. The exit codes are those of awf exec.

-L, -R and -D are those of awf forward, and last until you leave the shell.`,
	Examples: []cli.Example{
		{Purpose: "Log in", Line: "awf shell web1"},
		{
			Purpose: "Open a shell that survives the connection; Ctrl-\\ detaches",
			Line:    "awf shell web1 --keep work",
		},
		{Purpose: "Log in, and reach web1's port 3000 meanwhile", Line: "awf shell web1 -L 3000"},
		{
			Purpose: "Start in a directory, with a variable set",
			Line:    "awf shell web1 -C app -e RAILS_ENV=production",
		},
	},
	Setup: setupShell,
}

func setupShell(flags *pflag.FlagSet) cli.Action {
	var command envs.Command
	flags.StringVarP(&command.Dir, "cwd", "C", "", "start in `DIR`")
	flags.VarP((*cli.Variables)(&command.Env), "setenv", "e",
		"set the variable `NAME=VALUE`; may be repeated")
	keep := flags.String("keep", "", "keep the shell, as a task called `NAME`, and return to it if it exists")
	specs := forward.Flags(flags)
	conn := connection.Flags(flags)
	conn.ResumeForever()

	return func(ctx context.Context, call *cli.Call) error {
		target, err := connection.ExpectTarget(call)
		if len(call.Args) > 1 {
			return hint.With(err, "to run a command on a terminal: awf exec %s -t -- %s",
				text.Quote(call.Args[0]), text.Quote(call.Args[1:]...))
		} else if err != nil {
			return err
		}
		if flags.Changed("keep") {
			host, err := conn.TaskHost(ctx, call, target)
			if err != nil {
				return err
			}
			stop, err := specs.Start(ctx, call, target, host.Link)
			if err != nil {
				return err
			}
			defer stop()
			return host.KeptShell(ctx, *keep, command)
		}

		env, err := conn.Open(ctx, call, target)
		if err != nil {
			return foreground.Unreachable(err)
		}
		defer env.Close()
		stop, err := specs.Start(ctx, call, target, forward.Only(env))
		if err != nil {
			return err
		}
		defer stop()
		return connection.RunShell(ctx, call, env, target, command)
	}
}
