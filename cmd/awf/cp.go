package main

import (
	"context"
	"slices"

	"github.com/spf13/pflag"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/connection"
	"github.com/awf/awf/cmd/awf/internal/copylist"
	"github.com/awf/awf/cmd/awf/internal/copyview"
	"github.com/awf/awf/envs"
)

var cpCommand = &cli.Command{
	Name:    "cp",
	Summary: "Copy files and directories between machines",
	Usage:   []string{"[FLAGS] SRC... DST"},
	Details: `
Each of SRC and DST is TARGET:PATH, a local path, or - for stdin or stdout. Modes,
times and links are kept, and every file is verified and replaced atomically. A
large file that was cut short resumes when you run the command again.

TARGET may be a list such as web[01-20],db1, @FILE or @FILE:GROUP. A copy to a list
goes to every host. A copy from a list goes into DST/TARGET/ for each host.`,
	Examples: []cli.Example{
		{Purpose: "Upload a directory", Line: "awf cp -r site web1:/srv/"},
		{Purpose: "Copy between two hosts", Line: "awf cp 'db1:dumps/*.sql' backup:dumps/"},
		{Purpose: "Send a file to twenty hosts", Line: "awf cp app.conf 'web[1-20]:app/' --failed-to failed"},
		{Purpose: "Collect their logs in logs/web1/ and so on", Line: "awf cp 'web[1-20]:log/app.log' logs/"},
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
	hosts := connection.HostsFlags(flags)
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

		transfer := copylist.Transfer{Hosts: hosts, Dialer: conn, Recursive: *recursive}
		transfer.Job = &copyview.Job{Call: call, JSON: *asJSON, Quiet: *quiet}
		transfer.Job.Options.NoPerms = *noPerms
		transfer.Copy = func(ctx context.Context, job *copyview.Job, from []envs.Location, to envs.Location) error {
			switch {
			case fromStdin:
				return job.FromStdin(ctx, to)
			case toStdout:
				return job.ToStdout(ctx, from)
			}
			return job.Copy(ctx, from, to, *recursive)
		}
		transfer.Streams = fromStdin || toStdout
		return transfer.Run(ctx, words)
	}
}
