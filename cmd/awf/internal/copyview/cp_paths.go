package copyview

import (
	"context"
	"fmt"
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/sync/errgroup"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/hint"
)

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
