package copyview

import (
	"context"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/sync/errgroup"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/foreground"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/hint"
)

// sourcesAtOnce hides the round trips of many small files.
const sourcesAtOnce = 32

// Copy copies sources to dst, or into it if it is a directory.
func (j *Job) Copy(ctx context.Context, sources []envs.Location, dst envs.Location, recursive bool) error {
	return j.withBar(path.Base(sources[0].Path), func() error {
		sources, err := expand(ctx, sources)
		if err != nil {
			return err
		}
		targets, err := destinations(ctx, sources, dst)
		if err != nil {
			return err
		}
		copy := copyFile
		if recursive {
			copy = envs.Copy
		}
		// What "dir/." holds goes last: a link among it could lead another source astray.
		contents := slices.IndexFunc(sources, isContents)
		group, others := errgroup.WithContext(ctx)
		group.SetLimit(sourcesAtOnce)
		for i, source := range sources {
			if i != contents {
				group.Go(func() error {
					_, err := j.run(others, copy, source, targets[i])
					return err
				})
			}
		}
		if err = group.Wait(); err == nil && contents >= 0 {
			_, err = j.run(ctx, copy, sources[contents], targets[contents])
		}
		return err
	})
}

// isContents reports whether a source has no name of its own. Resolving it would let
// the host choose one.
func isContents(source envs.Location) bool {
	return slices.Contains([]string{".", "..", "/"}, path.Base(source.Path)) || path.Clean(source.Path) == "~"
}

func copyFile(ctx context.Context, from, to envs.Location, opts envs.CopyOptions) (envs.CopyReport, error) {
	if info, err := from.Env.Stat(ctx, from.Path, envs.StatOptions{Follow: true}); err == nil && info.Kind() == envs.KindDir {
		return envs.CopyReport{}, hint.With(fmt.Errorf("%s is a directory", name(from)), "add -r to copy it with all that it holds")
	}
	return envs.Copy(ctx, from, to, opts)
}

// expand matches the patterns that no shell has seen, as scp does.
func expand(ctx context.Context, sources []envs.Location) (expanded []envs.Location, err error) {
	for _, source := range sources {
		var matches []string
		if strings.ContainsAny(source.Path, "*?[") && source.Env.Info().ID != "local" {
			if literal, _ := envs.Exists(ctx, source.Env, source.Path); !literal {
				hidden := strings.Contains("/"+strings.TrimPrefix(source.Path, "./"), "/.")
				if matches, _, err = envs.Glob(ctx, source.Env, source.Path, envs.GlobOptions{Filter: envs.Filter{SkipHidden: !hidden}}); err != nil {
					return nil, named(source, err)
				}
			}
		}
		if len(matches) == 0 {
			expanded = append(expanded, source)
		}
		for _, match := range matches {
			// What a host calls a match must not choose the name that it gets here.
			if ok, _ := doublestar.Match(path.Base(source.Path), path.Base(match)); !ok {
				return nil, named(source, fmt.Errorf("it gives %q as a match of %q", match, source.Path))
			}
			expanded = append(expanded, envs.Location{Env: source.Env, Path: match})
		}
	}
	return expanded, nil
}

func destinations(ctx context.Context, sources []envs.Location, dst envs.Location) ([]envs.Location, error) {
	info, err := dst.Env.Stat(ctx, dst.Path, envs.StatOptions{Follow: true})
	if err != nil && envs.KindOf(err) != envs.ErrNotFound {
		return nil, named(dst, err)
	}
	if into := err == nil && info.Kind() == envs.KindDir || strings.HasSuffix(dst.Path, "/"); !into && len(sources) > 1 {
		return nil, hint.With(fmt.Errorf("%s is not a directory", name(dst)), "end it with / to have it made")
	} else if !into {
		return []envs.Location{dst}, nil
	}
	targets := make([]envs.Location, len(sources))
	taken := map[string]bool{}
	for i, source := range sources {
		base := path.Base(source.Path)
		if isContents(source) {
			base = "."
		}
		if taken[base] {
			return nil, cli.Usagef("two sources are called %q, and one would replace the other", base)
		}
		taken[base], targets[i] = true, envs.Location{Env: dst.Env, Path: path.Join(envs.Abs(dst.Env, dst.Path), base)}
	}
	return targets, nil
}

func named(l envs.Location, err error) error { return foreground.OnHost(machine(l), err) }

// FromStdin stores the standard input as dst.
func (j *Job) FromStdin(ctx context.Context, dst envs.Location) error {
	stdin := cli.Interruptible(ctx, j.Stdin)
	defer stdin.Close()
	return j.withBar(path.Base(dst.Path), func() error {
		return named(dst, dst.Env.Write(ctx, dst.Path, io.TeeReader(stdin, &counter{report: j.meter()}), envs.WriteOptions{}))
	})
}

// ToStdout prints sources, one after another.
func (j *Job) ToStdout(ctx context.Context, sources []envs.Location) error {
	return cli.Interruptibly(ctx, func() error {
		sources, err := expand(ctx, sources)
		for _, source := range sources {
			if _, err := source.Env.Read(ctx, source.Path, j.Stdout, envs.ReadOptions{}); err != nil {
				return named(source, err)
			}
		}
		return err
	})
}

type counter struct {
	done   int64
	report func(done, total int64)
}

func (c *counter) Write(p []byte) (int, error) {
	c.done += int64(len(p))
	c.report(c.done, 0)
	return len(p), nil
}
