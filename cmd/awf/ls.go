package main

import (
	"context"
	"strings"

	"github.com/spf13/pflag"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/foreground"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/text"
)

var lsCommand = &cli.Command{
	Name:    "ls",
	Summary: "List a directory on a machine",
	Usage:   []string{"TARGET:PATH [FLAGS]"},
	Details: `
It prints the mode, size, time and name of each entry, hidden ones too, sorted by
name. A link to a directory is followed, and any other file is shown by itself.
A PATH without TARGET: is on this machine.`,
	Examples: []cli.Example{
		{Purpose: "List the home directory", Line: "awf ls web1:"},
		{Purpose: "Print only the names", Line: "awf ls web1:/var/log --json | jq -r .name"},
	},
	Setup: setupLs,
}

func setupLs(flags *pflag.FlagSet) cli.Action {
	asJSON := cli.JSONFlag(flags)
	conn := connectionFlags(flags)

	return func(ctx context.Context, call *cli.Call) error {
		if err := call.Expect("TARGET:PATH"); err != nil {
			return err
		}
		at, err := parsePlace(call.Args[0])
		if err != nil {
			return err
		}
		env, err := conn.open(ctx, call, at.target)
		if err != nil {
			return foreground.Unreachable(err)
		}
		defer env.Close()
		entries, err := listOrStat(ctx, env, at.path)
		if err != nil {
			return foreground.OnHost(at.target, suggestColon(call.Args[0], err))
		}
		if !*asJSON {
			return printEntries(call.Stdout, entries)
		}
		for _, entry := range entries {
			if err := call.PrintJSON(newEntryReport(entry)); err != nil {
				return err
			}
		}
		return nil
	}
}

// listOrStat returns what a directory holds, or else the file or link at path.
func listOrStat(ctx context.Context, env envs.ExecutionEnv, path string) ([]envs.FileInfo, error) {
	entries, err := envs.List(ctx, env, path)
	switch envs.KindOf(err) {
	case envs.ErrNotDirectory, envs.ErrNotFound, envs.ErrInvalid: // as for a link that dangles or loops
		if info, statErr := env.Stat(ctx, path, envs.StatOptions{}); statErr == nil && info.Kind() != envs.KindDir {
			return []envs.FileInfo{info}, nil
		}
	}
	return entries, err
}

// suggestColon helps whoever typed a host's name where a path was looked for.
func suggestColon(word string, err error) error {
	if envs.KindOf(err) != envs.ErrNotFound || strings.ContainsAny(word, ":/") || checkTarget(word) != nil {
		return err
	}
	return hint.With(err, "if %s is a host, add a colon: awf ls %s", word, text.Quote(word+":"))
}
