package main

import (
	"strings"

	"github.com/spf13/pflag"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/text"
)

// shellSyntax holds the characters that make one word more likely a script than a program's name.
const shellSyntax = " \t\n|&;<>$`*"

// commandLine holds the flags that say what to run on a target, and how.
type commandLine struct {
	flags   *pflag.FlagSet
	command envs.Command
}

func commandFlags(flags *pflag.FlagSet) *commandLine {
	c := &commandLine{flags: flags}
	flags.StringVarP(&c.command.Script, "script", "c", "",
		"run `SCRIPT` with bash, or sh where there is none")
	flags.StringVarP(&c.command.Dir, "cwd", "C", "", "run in `DIR`")
	flags.VarP((*cli.Variables)(&c.command.Env), "setenv", "e",
		"set the variable `NAME=VALUE`; may be repeated")
	flags.BoolVar(&c.command.Login, "login", false, "use the variables and functions of the user's login shell")
	return c
}

// parse reads "TARGET -- ARGV..." or "TARGET -c SCRIPT". It leaves TARGET unchecked.
func (c *commandLine) parse(call *cli.Call) (target string, command envs.Command, err error) {
	if err := c.check(call); err != nil {
		return "", envs.Command{}, err
	}
	command = c.command
	command.Argv = call.Rest
	return call.Args[0], command, nil
}

// check returns a usage error unless call has one target and one kind of command.
func (c *commandLine) check(call *cli.Call) error {
	hasScript := c.flags.Changed("script")
	hasArgv := len(call.Rest) > 0
	err := call.Expect("TARGET")
	switch {
	case len(call.Args) == 2 && !hasScript && !hasArgv && strings.ContainsAny(call.Args[1], shellSyntax):
		return hint.With(err, "put -c before a shell command: %s", text.Quote(call.Args[0], "-c", call.Args[1]))
	case len(call.Args) > 1 && !hasScript && !hasArgv:
		return hint.With(err, "put -- before the command: %s -- %s",
			text.Quote(call.Args[0]), text.Quote(call.Args[1:]...))
	case err != nil:
		return err
	case hasScript && hasArgv:
		return cli.Usagef("give either -c SCRIPT or -- ARGV, not both")
	case hasScript && c.command.Script == "":
		return cli.Usagef("the script is empty")
	case !hasScript && !hasArgv:
		return cli.Usagef("missing command: give -- ARGV or -c SCRIPT")
	}
	return nil
}
