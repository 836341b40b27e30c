package main

import (
	"github.com/spf13/pflag"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/text"
)

// commandLine holds the flags that say what to run on a target, and how.
type commandLine struct {
	flags   *pflag.FlagSet
	command envs.Command
}

func commandFlags(flags *pflag.FlagSet) *commandLine {
	c := &commandLine{flags: flags}
	flags.StringVarP(&c.command.Script, "script", "c", "", "run `SCRIPT` with bash, or sh where there is none")
	flags.StringVarP(&c.command.Dir, "cwd", "C", "", "run in `DIR`")
	flags.VarP((*cli.Variables)(&c.command.Env), "setenv", "e", "set the variable `NAME=VALUE`; may be repeated")
	flags.BoolVar(&c.command.Login, "login", false, "use the variables of the user's login shell")
	return c
}

// parse reads "TARGET -- ARGV..." or "TARGET -c SCRIPT". It leaves TARGET unchecked.
func (c *commandLine) parse(call *cli.Call) (target string, command envs.Command, err error) {
	command = c.command
	command.Argv = call.Rest
	hasScript, hasArgv := c.flags.Changed("script"), len(call.Rest) > 0
	switch err = call.Expect("TARGET"); {
	case len(call.Args) > 1 && !hasScript && !hasArgv:
		err = hint.With(err, "put -- before the command: %s -- %s", text.Quote(call.Args[0]), text.Quote(call.Args[1:]...))
	case err != nil:
	case hasScript && hasArgv:
		err = cli.Usagef("give either -c SCRIPT or -- ARGV, not both")
	case hasScript && command.Script == "":
		err = cli.Usagef("the script is empty")
	case !hasScript && !hasArgv:
		err = cli.Usagef("missing command: give -- ARGV or -c SCRIPT")
	default:
		target = call.Args[0]
	}
	return target, command, err
}
