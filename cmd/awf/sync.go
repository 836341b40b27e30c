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

var syncCommand = &cli.Command{
	Name:    "sync",
	Summary: "Make a directory hold what another holds",
	Usage:   []string{"SRC DST [FLAGS]"},
	Details: `
Each of SRC and DST is TARGET:PATH or a local path. Only files whose size or time
differs are sent. A trailing slash changes nothing: DST gets what SRC holds.

TARGET may be a list such as web[01-20],db1, @FILE or @FILE:GROUP, except with --watch
or --two-way. A sync from a list goes into DST/TARGET/ for each host.

While a sync watches, awf exec and awf task start wait for its latest changes before
they run anything at DST. awf syncs lists the watching syncs.`,
	Examples: []cli.Example{
		{
			Purpose: "Keep a host's copy of a checkout current",
			Line:    "awf sync . dev:app --gitignore --delete --watch",
		},
		{Purpose: "Do that in the background", Line: "awf sync . dev:app --gitignore --delete --watch --detach"},
		{Purpose: "Let both sides be edited", Line: "awf sync . dev:app --gitignore --two-way --watch"},
		{Purpose: "Send an ignored directory too", Line: "awf sync . dev:app --gitignore --include /dist"},
		{Purpose: "Send a release to twenty hosts", Line: "awf sync dist 'web[1-20]:app' --failed-to failed"},
		{Purpose: "See what would change", Line: "awf sync site web1:/srv/site --delete --dry-run"},
	},
	Setup: setupSync,
}

func setupSync(flags *pflag.FlagSet) cli.Action {
	job := new(copyview.Job)
	flags.BoolVar(&job.Options.Delete, "delete", false,
		"remove from DST what SRC lacks, unless it is excluded or ignored")
	flags.StringArrayVar(&job.Options.Exclude, "exclude", nil,
		"leave out what matches `GLOB`, as in .gitignore; may be repeated")
	flags.BoolVar(&job.Options.Gitignore, "gitignore", false, "leave out what git ignores, and .git")
	flags.StringArrayVar(&job.Options.Include, "include", nil,
		"with --gitignore, keep what matches `GLOB` even if git ignores it; may be repeated")
	flags.BoolVar(&job.Options.NoPerms, "no-perms", false, noPermsUsage)
	flags.BoolVar(&job.Options.Checksum, "checksum", false, "compare content, not size and time")
	flags.BoolVarP(&job.Options.DryRun, "dry-run", "n", false, "list the changes and make none")
	watch := flags.Bool("watch", false, "sync again after each change of SRC")
	detached := flags.Bool("detach", false, "with --watch, return after the first pass and go on in the background")
	twoWay := flags.Bool("two-way", false, "also carry the changes of DST to SRC, deletions included")
	prefer := flags.String("prefer", "", "with --two-way, let `SIDE` win each conflict: source or destination")
	flags.BoolVarP(&job.Quiet, "quiet", "q", false, "print only failures")
	asJSON := cli.JSONFlag(flags)
	hosts := connection.HostsFlags(flags)
	conn := connection.Flags(flags)

	return func(ctx context.Context, call *cli.Call) error {
		if err := call.Expect("SRC", "DST"); err != nil {
			return err
		}
		switch {
		case *detached && !*watch:
			return cli.Usagef("--detach needs --watch")
		case *detached && job.Options.DryRun:
			return cli.Usagef("give either --detach or --dry-run, not both")
		case *prefer != "" && !*twoWay:
			return cli.Usagef("--prefer needs --two-way")
		case *prefer != "" && envs.Side(*prefer) != envs.SideSource && envs.Side(*prefer) != envs.SideDestination:
			return cli.Usagef("--prefer takes source or destination, not %q", *prefer)
		case (*watch || *twoWay) && slices.ContainsFunc(call.Args, copylist.IsList):
			return cli.Usagef("--watch and --two-way take one target, not a list; start a sync for each host")
		case *watch && flags.Changed("failed-to"):
			return cli.Usagef("give either --watch or --failed-to, not both")
		case len(job.Options.Include) > 0 && !job.Options.Gitignore:
			return cli.Usagef("--include needs --gitignore; to take back an --exclude, add --exclude '!GLOB'")
		}
		job.Call = call
		job.JSON = *asJSON

		transfer := copylist.Transfer{Job: job, Hosts: hosts, Dialer: conn, Recursive: true}
		transfer.Copy = func(ctx context.Context, job *copyview.Job, from []envs.Location, to envs.Location) error {
			return job.Sync(ctx, from[0], to)
		}
		keepSyncing := job.Watch
		if *twoWay {
			both := &copyview.TwoWayJob{Job: job, Prefer: envs.Side(*prefer)}
			defer both.Close()
			keepSyncing = both.Watch
			transfer.Copy = func(ctx context.Context, _ *copyview.Job, from []envs.Location, to envs.Location) error {
				return both.Sync(ctx, from[0], to)
			}
		}

		if *watch {
			conn.ResumeForever()
			watching := watchingSync{job: job, conn: conn, twoWay: *twoWay, prefer: *prefer, watch: keepSyncing}
			if *detached {
				return watching.runDetached(ctx, call)
			}
			return watching.run(ctx, call, nil)
		}
		return transfer.Run(ctx, call.Args)
	}
}
