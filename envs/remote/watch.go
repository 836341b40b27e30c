package remote

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/watch"
	"github.com/awf/awf/envs/internal/wire"
)

func (e *env) Watch(
	ctx context.Context, targets []envs.WatchTarget, opts envs.WatchOptions,
) (envs.Watcher, error) {
	targets, err := watch.Prepare(e.State, targets, opts)
	if err != nil {
		return nil, err
	}
	subject := watch.Subject(targets)
	request := wire.WatchRequest{Targets: targets, Options: opts}
	x, opened, err := open[wire.WatchBatch](ctx, e, wire.Watch, subject, request)
	if err != nil {
		return nil, err
	}
	// Batches are merged at this end as they come, so that a slow caller gets one
	// fresh batch, not a stream's worth of stale ones.
	return watch.NewFeed(x.Operation, subject, opened.Mode, func(publish watch.Publish) error {
		err := wire.Each(x, x.values(), func(batch wire.WatchBatch, _ []byte) error {
			for _, changed := range batch.Changes.Paths {
				if !watched(targets, changed) {
					return errBadAnswer
				}
			}
			publish(batch.Changes, batch.Mode)
			return nil
		})
		if _, err := x.finish(err); err != nil {
			return err
		}
		return errBadAnswer // A watch ends only by failing or being cancelled.
	}), nil
}

// watched reports whether p is within a target. Callers act on these paths, so a
// worker must not be able to name others.
func watched(targets []envs.WatchTarget, p string) bool {
	return p == path.Clean(p) && slices.ContainsFunc(targets, func(t envs.WatchTarget) bool {
		rest, found := strings.CutPrefix(p, t.Path)
		return found && (rest == "" || rest[0] == '/' || t.Path == "/")
	})
}
