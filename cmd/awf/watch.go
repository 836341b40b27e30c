package main

import (
	"context"
	"errors"
	"path"
	"strings"

	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/foreground"
	"github.com/awf/awf/envs"
)

var watchCommand = &cli.Command{
	Name:    "watch",
	Summary: "Print the paths that change on a machine",
	Usage:   []string{"TARGET:PATH... [FLAGS]"},
	Details: `
It prints each path that is created, changed or removed, until it is stopped.
PATH is a file or a directory, and need not exist yet. With several machines,
each line starts with its TARGET.

It says on stderr when it is watching. If changes may have been missed, it says
that too, and prints each PATH itself.`,
	Examples: []cli.Example{
		{Purpose: "Watch a tree", Line: "awf watch web1:app -r --exclude node_modules"},
		{Purpose: "Wait for a file", Line: "awf watch web1:/tmp/done --json"},
	},
	Setup: setupWatch,
}

func setupWatch(flags *pflag.FlagSet) cli.Action {
	var each envs.WatchTarget
	var opts envs.WatchOptions
	flags.BoolVarP(&each.Recursive, "recursive", "r", false, "watch directories at every depth")
	flags.StringArrayVar(&each.Exclude, "exclude", nil, "leave out names that match `GLOB`; may be repeated")
	flags.BoolVar(&opts.Poll, "poll", false, "poll, even where the kernel could report changes")
	asJSON := cli.JSONFlag(flags)
	conn := connectionFlags(flags)

	return func(ctx context.Context, call *cli.Call) error {
		machines, err := watchedMachines(call.Args, each)
		if err != nil {
			return err
		}
		// One at a time, since each may prompt.
		for _, m := range machines {
			if m.env, err = conn.open(ctx, call, m.name); err != nil {
				return foreground.Unreachable(err)
			}
			call.Cleanup(func() { m.env.Close() })
		}
		out := &watchOutput{call: call, asJSON: *asJSON, withTarget: len(machines) > 1}
		group, ctx := errgroup.WithContext(ctx)
		for _, m := range machines {
			group.Go(func() error { return foreground.OnHost(m.name, m.watch(ctx, opts, out)) })
		}
		return group.Wait()
	}
}

// A watchedMachine is a TARGET and the paths to watch on it.
type watchedMachine struct {
	name    string
	targets []envs.WatchTarget
	env     envs.ExecutionEnv
}

func watchedMachines(words []string, each envs.WatchTarget) (machines []*watchedMachine, err error) {
	if len(words) == 0 {
		return nil, cli.Usagef("missing TARGET:PATH")
	}
	for _, pattern := range each.Exclude {
		if _, err := path.Match(pattern, ""); err != nil || strings.Contains(pattern, "/") {
			return nil, cli.Usagef("--exclude %q is not a pattern for one name, such as '*.log' or build", pattern)
		}
	}
	byName := map[string]*watchedMachine{}
	for _, word := range words {
		at, err := parsePlace(word)
		if err != nil {
			return nil, err
		}
		m := byName[at.target]
		if m == nil {
			m = &watchedMachine{name: at.target}
			byName[at.target], machines = m, append(machines, m)
		}
		each.Path = at.path
		m.targets = append(m.targets, each)
	}
	return machines, nil
}

func (m *watchedMachine) watch(ctx context.Context, opts envs.WatchOptions, out *watchOutput) error {
	watcher, err := m.env.Watch(ctx, m.targets, opts)
	if err != nil {
		return err
	}
	defer watcher.Close()
	var paths []string
	for _, target := range m.targets {
		watched := envs.Abs(m.env, target.Path)
		paths = append(paths, watched)
		if _, err := m.env.Stat(ctx, watched, envs.StatOptions{}); errors.Is(err, envs.ErrNotFound) {
			out.notice(m.name, "%s does not exist yet", watched)
		}
	}
	for announced := envs.WatchMode(""); ; {
		if mode := watcher.Mode(); mode != announced {
			out.notice(m.name, "watching %s (%s)", strings.Join(paths, ", "), mode)
			announced = mode
		}
		changes, err := watcher.Next(ctx)
		if err != nil {
			return err
		}
		if err := out.print(m.name, paths, changes); err != nil {
			return err
		}
	}
}
