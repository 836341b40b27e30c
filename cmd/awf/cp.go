package main

import (
	"context"
	"slices"

	"github.com/spf13/pflag"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/connection"
	"github.com/awf/awf/cmd/awf/internal/copyview"
)

var cpCommand = &cli.Command{
	Name:    "cp",
	Summary: "Copy files and directories between machines",
	Usage:   []string{"[FLAGS] SRC... DST"},
	Details: `
Each of SRC and DST is TARGET:PATH, a local path, or - for stdin or stdout. Modes,
times and links are kept, and every file is verified and replaced atomically. A
large file that was cut short resumes when you run the command again.`,
	Examples: []cli.Example{
		{Purpose: "Upload a directory", Line: "awf cp -r site web1:/srv/"},
		{Purpose: "Copy between two hosts", Line: "awf cp 'db1:dumps/*.sql' backup:dumps/"},
	},
	Setup: setupCp,
}

const noPermsUsage = "let existing files keep their modes, and new ones follow the umask"

func setupCp(flags *pflag.FlagSet) cli.Action {
	recursive := flags.BoolP("recursive", "r", false, "copy directories with all that they hold")
	flags.BoolP("preserve", "p", true, "keep modes and times, as by default; for scp's sake")
	noPerms := flags.Bool("no-perms", false, noPermsUsage)
	quiet := flags.BoolP("quiet", "q", false, "show no progress")
	asJSON := cli.JSONFlag(flags)
	conn := connection.FlagsWithPort(flags, "P")

	return func(ctx context.Context, call *cli.Call) error {
		words := call.Args
		if len(words) < 2 {
			return cli.Usagef("give at least one SRC, and DST")
		}
		last := len(words) - 1
		fromStdin := slices.Contains(words[:last], "-")
		toStdout := words[last] == "-"
		misplacedStdin := fromStdin && (last > 1 || toStdout)
		streamsWithJSON := (fromStdin || toStdout) && *asJSON
		if misplacedStdin || streamsWithJSON {
			return cli.Usagef("- can be the only SRC, or DST; and not with --json")
		}

		conn.ResumeIfWatched(call)
		places, err := conn.LocateWords(ctx, call, words)
		if err != nil {
			return err
		}
		job := &copyview.Job{Call: call, JSON: *asJSON, Quiet: *quiet}
		job.Options.NoPerms = *noPerms
		switch {
		case fromStdin:
			return job.FromStdin(ctx, places[last])
		case toStdout:
			return job.ToStdout(ctx, places[:last])
		}
		return job.Copy(ctx, places[:last], places[last], *recursive)
	}
}
