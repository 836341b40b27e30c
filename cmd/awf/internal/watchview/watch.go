// Package watchview watches paths on one or more machines for awf watch, and prints
// those that change.
package watchview

import (
	"context"
	"errors"
	"path"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/connection"
	"github.com/awf/awf/cmd/awf/internal/foreground"
	"github.com/awf/awf/envs"
)

// A Job holds the flags of awf watch.
type Job struct {
	Recursive bool
	// Exclude holds patterns for the names to leave out.
	Exclude []string
	// Poll polls even where the kernel could report changes.
	Poll bool
	JSON bool
}

// Run watches the TARGET:PATH words of call until ctx is done or a machine fails.
func (j *Job) Run(ctx context.Context, call *cli.Call, conn *connection.Dialer) error {
	machines, err := j.machines(conn, call.Args)
	if err != nil {
		return err
	}

	// The machines are opened one at a time, because each may prompt.
	for _, m := range machines {
		m.conn, err = conn.LastingTarget(ctx, call, m.name)
		if err != nil {
			return err
		}
	}

	out := &output{call: call, asJSON: j.JSON, withTarget: len(machines) > 1}
	group, ctx := errgroup.WithContext(ctx)
	for _, m := range machines {
		group.Go(func() error {
			return m.conn.Do(ctx, func(ctx context.Context, at []envs.Location) error {
				err := m.watch(ctx, at[0].Env, envs.WatchOptions{Poll: j.Poll}, out)
				return foreground.OnHost(m.name, err)
			})
		})
	}
	return group.Wait()
}

// A machine is a TARGET and the paths to watch on it.
type machine struct {
	name    string
	targets []envs.WatchTarget
	conn    *connection.Lasting
	// watched says that an earlier watch was ready, so that another has a gap to report.
	watched bool
}

// machines groups TARGET:PATH words by their target, in the order of first mention.
func (j *Job) machines(conn *connection.Dialer, words []string) ([]*machine, error) {
	if len(words) == 0 {
		return nil, cli.Usagef("missing TARGET:PATH")
	}
	for _, pattern := range j.Exclude {
		if _, err := path.Match(pattern, ""); err != nil || strings.Contains(pattern, "/") {
			return nil, cli.Usagef("--exclude %q is not a pattern for one name, such as '*.log' or build", pattern)
		}
	}

	var machines []*machine
	byName := map[string]*machine{}
	for _, word := range words {
		at, err := conn.ParsePlace(word)
		if err != nil {
			return nil, err
		}
		m := byName[at.Target]
		if m == nil {
			m = &machine{name: at.Target}
			byName[at.Target] = m
			machines = append(machines, m)
		}
		m.targets = append(m.targets, envs.WatchTarget{Path: at.Path, Recursive: j.Recursive, Exclude: j.Exclude})
	}
	return machines, nil
}

// watch prints the machine's changes until ctx is done or the watch fails.
func (m *machine) watch(ctx context.Context, env envs.ExecutionEnv, opts envs.WatchOptions, out *output) error {
	watcher, err := env.Watch(ctx, m.targets, opts)
	if err != nil {
		return err
	}
	defer watcher.Close()

	var paths []string
	for _, target := range m.targets {
		watched := envs.Abs(env, target.Path)
		paths = append(paths, watched)
		if _, err := env.Stat(ctx, watched, envs.StatOptions{}); errors.Is(err, envs.ErrNotFound) {
			out.notice(m.name, "%s does not exist yet", watched)
		}
	}

	if m.watched {
		if err := out.print(m.name, paths, envs.Changes{Overflow: true}); err != nil {
			return err
		}
	}
	m.watched = true

	// The mode is announced at the start, and again if the watcher changes it.
	var announced envs.WatchMode
	for {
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
