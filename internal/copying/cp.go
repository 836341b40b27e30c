package copying

import (
	"context"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/cli"
	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/relay"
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

func isContents(source envs.Location) bool {
	return path.Base(source.Path) == "." || envs.Abs(source.Env, source.Path) == "/"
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
			if ok, _ := path.Match(path.Base(source.Path), path.Base(match)); ok {
				expanded = append(expanded, envs.Location{Env: source.Env, Path: match})
			}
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
		base := path.Base(envs.Abs(source.Env, source.Path))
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

// named adds the machine to an error, and exit code 255 if it was lost.
func named(l envs.Location, err error) error {
	if err == nil {
		return nil
	} else if err = fmt.Errorf("%s: %w", machine(l), err); envs.KindOf(err) == envs.ErrConnectionLost {
		return relay.Unreachable(err)
	}
	return err
}

// FromStdin stores the standard input as dst.
func (j *Job) FromStdin(ctx context.Context, dst envs.Location) error {
	// A pipe in between lets a signal end the copy while stdin has nothing to say.
	r, w := io.Pipe()
	defer r.Close()
	defer context.AfterFunc(ctx, func() { w.CloseWithError(ctx.Err()) })()
	return j.withBar(path.Base(dst.Path), func() error {
		counted := &counter{w: w, report: j.meter()}
		go func() {
			_, err := io.Copy(counted, j.Stdin)
			w.CloseWithError(err)
		}()
		return named(dst, dst.Env.Write(ctx, dst.Path, r, envs.WriteOptions{}))
	})
}

// ToStdout prints sources, one after another.
func (j *Job) ToStdout(ctx context.Context, sources []envs.Location) error {
	sources, err := expand(ctx, sources)
	for _, source := range sources {
		if _, err := source.Env.Read(ctx, source.Path, j.Stdout, envs.ReadOptions{}); err != nil {
			return named(source, err)
		}
	}
	return err
}

type counter struct {
	w      io.Writer
	done   int64
	report func(done, total int64)
}

func (c *counter) Write(p []byte) (int, error) {
	n, err := c.w.Write(p)
	if c.done += int64(n); err == nil {
		c.report(c.done, 0)
	}
	return n, err
}
