package copyview

import (
	"context"
	"fmt"
	"path"
	"slices"

	"golang.org/x/sync/errgroup"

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

// named puts the name of l's machine before err, unless that is nil.
func named(l envs.Location, err error) error { return foreground.OnHost(machine(l), err) }
