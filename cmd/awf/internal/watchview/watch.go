// Package watchview watches paths on one or more machines for awf watch, and prints
// those that change.
package watchview

import (
	"context"
	"errors"
	"path"
	"strings"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/connection"
	"github.com/awf/awf/envs"
)

// A Machine is a TARGET and the paths to watch on it.
type Machine struct {
	Name    string
	targets []envs.WatchTarget
	Env     envs.ExecutionEnv
}

func Machines(words []string, each envs.WatchTarget) (machines []*Machine, err error) {
	if len(words) == 0 {
		return nil, cli.Usagef("missing TARGET:PATH")
	}
	for _, pattern := range each.Exclude {
		if _, err := path.Match(pattern, ""); err != nil || strings.Contains(pattern, "/") {
			return nil, cli.Usagef("--exclude %q is not a pattern for one name, such as '*.log' or build", pattern)
		}
	}
	byName := map[string]*Machine{}
	for _, word := range words {
		at, err := connection.ParsePlace(word)
		if err != nil {
			return nil, err
		}
		m := byName[at.Target]
		if m == nil {
			m = &Machine{Name: at.Target}
			byName[at.Target], machines = m, append(machines, m)
		}
		each.Path = at.Path
		m.targets = append(m.targets, each)
	}
	return machines, nil
}

func (m *Machine) Watch(ctx context.Context, opts envs.WatchOptions, out *Output) error {
	watcher, err := m.Env.Watch(ctx, m.targets, opts)
	if err != nil {
		return err
	}
	defer watcher.Close()
	var paths []string
	for _, target := range m.targets {
		watched := envs.Abs(m.Env, target.Path)
		paths = append(paths, watched)
		if _, err := m.Env.Stat(ctx, watched, envs.StatOptions{}); errors.Is(err, envs.ErrNotFound) {
			out.notice(m.Name, "%s does not exist yet", watched)
		}
	}
	for announced := envs.WatchMode(""); ; {
		if mode := watcher.Mode(); mode != announced {
			out.notice(m.Name, "watching %s (%s)", strings.Join(paths, ", "), mode)
			announced = mode
		}
		changes, err := watcher.Next(ctx)
		if err != nil {
			return err
		}
		if err := out.print(m.Name, paths, changes); err != nil {
			return err
		}
	}
}
