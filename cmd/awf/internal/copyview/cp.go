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
	"github.com/awf/awf/internal/text"
)

// sourcesAtOnce is how many sources are copied at a time, so that the round trips of
// many small files overlap.
const sourcesAtOnce = 32

// Copy copies sources to dst, or into it if it is a directory.
func (j *Job) Copy(ctx context.Context, sources []envs.Location, dst envs.Location, recursive bool) error {
	defer j.occupyTerminal(append(slices.Clone(sources), dst)...)()
	copyOne := envs.Copy
	if j.Fanout != nil {
		copyOne = j.Fanout.Copy
	}
	if !recursive {
		copyOne = unlessDir(copyOne)
	}
	if j.RefuseLinks {
		copyOne = unlessLink(copyOne)
	}
	return j.withBar(path.Base(sources[0].Path), func() error {
		return j.copyAll(ctx, copyOne, sources, dst)
	})
}

func (j *Job) copyAll(ctx context.Context, copyOne copyFunc, sources []envs.Location, dst envs.Location) error {
	sources, err := expand(ctx, sources)
	if err != nil {
		return err
	}
	targets, err := destinations(ctx, sources, dst)
	if err != nil {
		return err
	}

	// A source such as "dir/." is copied last. It may hold a link with the name of
	// another source, which would then be written through that link.
	last := slices.IndexFunc(sources, isContents)
	twins := earlierTwins(targets)
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(sourcesAtOnce)
	for i, source := range sources {
		if i == last || len(twins[i]) > 0 {
			continue
		}
		group.Go(func() error {
			_, err := j.run(groupCtx, copyOne, source, targets[i])
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}

	// Only once a name is stored can the destination show whether it takes another for the same.
	for i, source := range sources {
		if i == last || len(twins[i]) == 0 {
			continue
		}
		if _, err := j.run(ctx, unlessTwin(copyOne, twins[i]), source, targets[i]); err != nil {
			return err
		}
	}

	if last < 0 {
		return nil
	}
	_, err = j.run(ctx, copyOne, sources[last], targets[last])
	return err
}

// isContents reports whether a source has no name of its own, and so stands for what
// it holds. Asking the host for the name would let the host choose where the copy goes.
func isContents(source envs.Location) bool {
	base := path.Base(source.Path)
	isDrive := source.Env.Info().OS == "windows" && text.HasDrive(base)
	return isDrive || slices.Contains([]string{".", "..", "/"}, base) || path.Clean(source.Path) == "~"
}

// unlessDir returns copyOne for a source that must not be a directory.
func unlessDir(copyOne copyFunc) copyFunc {
	return func(ctx context.Context, from, to envs.Location, opts envs.CopyOptions) (envs.CopyReport, error) {
		info, err := from.Env.Stat(ctx, from.Path, envs.StatOptions{Follow: true})
		if err == nil && info.Kind() == envs.KindDir {
			return envs.CopyReport{}, needsRecursion(from)
		}
		return copyOne(ctx, from, to, opts)
	}
}

func needsRecursion(dir envs.Location) error {
	return hint.With(fmt.Errorf("%s is a directory", name(dir)), "add -r to copy it with all that it holds")
}

// unlessLink returns copyOne for a source whose name must not be that of a link at the destination.
// An earlier copy from the same host may have brought the link, and it may lead anywhere.
func unlessLink(copyOne copyFunc) copyFunc {
	return func(ctx context.Context, from, to envs.Location, opts envs.CopyOptions) (envs.CopyReport, error) {
		info, err := to.Env.Stat(ctx, to.Path, envs.StatOptions{})
		if err == nil && info.Kind() == envs.KindSymlink && !isContents(from) {
			err := fmt.Errorf("%s is a link, which a copy from a list does not follow", name(to))
			return envs.CopyReport{}, hint.With(err, "remove it, or copy into another directory")
		}
		return copyOne(ctx, from, to, opts)
	}
}

// CheckSources expands the patterns among sources, and returns an error if one is missing, or is a
// directory that may not be copied. It spares every target of a list from finding the same fault.
func CheckSources(ctx context.Context, sources []envs.Location, recursive bool) ([]envs.Location, error) {
	sources, err := expand(ctx, sources)
	if err != nil {
		return nil, err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(sourcesAtOnce)
	for _, source := range sources {
		group.Go(func() error {
			info, err := source.Env.Stat(ctx, source.Path, envs.StatOptions{Follow: true})
			if err == nil && info.Kind() == envs.KindDir && !recursive {
				return needsRecursion(source)
			}
			return named(source, err)
		})
	}
	return sources, group.Wait()
}

// expand replaces each source that is a pattern on a host with its matches, as scp
// does. A pattern that matches nothing stays as it is.
func expand(ctx context.Context, sources []envs.Location) ([]envs.Location, error) {
	var expanded []envs.Location
	for _, source := range sources {
		source.Path = slashed(source.Env, source.Path)
		matches, err := globOnHost(ctx, source)
		if err != nil {
			return nil, named(source, err)
		}
		if len(matches) == 0 {
			expanded = append(expanded, source)
		}
		for _, match := range matches {
			expanded = append(expanded, envs.Location{Env: source.Env, Path: match})
		}
	}
	return expanded, nil
}

// slashed returns file with a slash for each separator that env's machine sees in it.
func slashed(env envs.ExecutionEnv, file string) string {
	if env.Info().OS != "windows" {
		return file
	}
	return strings.ReplaceAll(file, `\`, "/")
}

// globOnHost returns the paths that source matches. It returns none for a local path, which
// a POSIX shell has expanded already, or for a file that has exactly that name.
func globOnHost(ctx context.Context, source envs.Location) ([]string, error) {
	info := source.Env.Info()
	expandedByShell := info.ID == "local" && info.OS != "windows"
	if !strings.ContainsAny(source.Path, "*?[") || expandedByShell {
		return nil, nil
	}
	if literal, _ := envs.Exists(ctx, source.Env, source.Path); literal {
		return nil, nil
	}

	wantsHidden := strings.Contains("/"+strings.TrimPrefix(source.Path, "./"), "/.")
	opts := envs.GlobOptions{Filter: envs.Filter{SkipHidden: !wantsHidden}}
	matches, _, err := envs.Glob(ctx, source.Env, source.Path, opts)
	if err != nil {
		return nil, err
	}

	// Each name is checked again here. Otherwise a host could overwrite any file in
	// the destination by calling it a match.
	for _, match := range matches {
		ok, _ := doublestar.Match(path.Base(source.Path), path.Base(match))
		if !ok || slashed(source.Env, match) != match {
			return nil, fmt.Errorf("it gives %q as a match of %q", match, source.Path)
		}
	}
	return matches, nil
}

// destinations returns the path that each source is copied to.
func destinations(ctx context.Context, sources []envs.Location, dst envs.Location) ([]envs.Location, error) {
	info, err := dst.Env.Stat(ctx, dst.Path, envs.StatOptions{Follow: true})
	if err != nil && envs.KindOf(err) != envs.ErrNotFound {
		return nil, named(dst, err)
	}
	isDir := err == nil && info.Kind() == envs.KindDir
	if !isDir && !strings.HasSuffix(slashed(dst.Env, dst.Path), "/") {
		if len(sources) > 1 {
			return nil, hint.With(fmt.Errorf("%s is not a directory", name(dst)), "end it with / to have it made")
		}
		return []envs.Location{dst}, nil
	}

	targets := make([]envs.Location, len(sources))
	taken := map[string]bool{}
	for i, source := range sources {
		base := path.Base(source.Path)
		if isContents(source) {
			base = "."
		}
		if slashed(dst.Env, base) != base {
			// It would be read as a path, which may lead out of dst.
			reason := fmt.Errorf("the name %q has a backslash, which Windows cannot hold", base)
			err := &envs.Error{Kind: envs.ErrInvalid, Err: hint.With(reason, "copy it alone, and give it another name")}
			return nil, named(dst, err)
		}
		if taken[base] {
			return nil, cli.Usagef("two sources are called %q, and one would replace the other", base)
		}
		taken[base] = true
		targets[i] = envs.Location{Env: dst.Env, Path: path.Join(envs.Abs(dst.Env, dst.Path), base)}
	}
	return targets, nil
}

// named puts the name of l's machine before err, unless that is nil.
func named(l envs.Location, err error) error { return foreground.OnHost(machine(l), err) }

// FromStdin stores the standard input as dst.
func (j *Job) FromStdin(ctx context.Context, dst envs.Location) error {
	defer j.occupyTerminal(dst)()
	stdin := cli.Interruptible(ctx, j.keyboard.Reader(ctx, j.Stdin))
	defer stdin.Close()
	return j.withBar(path.Base(dst.Path), func() error {
		counted := io.TeeReader(stdin, &counter{report: j.meter()})
		return named(dst, dst.Env.Write(ctx, dst.Path, counted, envs.WriteOptions{}))
	})
}

// ToStdout prints sources, one after another.
func (j *Job) ToStdout(ctx context.Context, sources []envs.Location) error {
	return cli.Interruptibly(ctx, func() error {
		sources, err := expand(ctx, sources)
		if err != nil {
			return err
		}
		for _, source := range sources {
			if _, err := source.Env.Read(ctx, source.Path, j.Stdout, envs.ReadOptions{}); err != nil {
				return named(source, err)
			}
		}
		return nil
	})
}

// counter is a writer that reports how many bytes it has taken. The total is not known.
type counter struct {
	done   int64
	report func(done, total int64)
}

func (c *counter) Write(p []byte) (int, error) {
	c.done += int64(len(p))
	c.report(c.done, 0)
	return len(p), nil
}
