package remote

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/watch"
	"github.com/awf/awf/envs/internal/wire"
)

func (e *env) Watch(ctx context.Context, targets []envs.WatchTarget, opts envs.WatchOptions) (envs.Watcher, error) {
	targets, err := watch.Prepare(e.State, targets, opts)
	if err != nil {
		return nil, err
	}
	subject := watch.Subject(targets)
	x, opened, err := open[wire.WatchEvent](ctx, e, wire.Watch, subject, wire.WatchRequest{Targets: targets, Options: opts})
	if err != nil {
		return nil, err
	}
	// Batches are merged at this end as they come, so that a slow caller gets one
	// fresh batch, not a stream's worth of stale ones.
	return watch.NewFeed(x.Operation, subject, opened.Mode, func(publish watch.Publish) error {
		_, err := x.conclude(wire.Each(x, x.events(), func(event wire.WatchEvent, _ []byte) error {
			if slices.ContainsFunc(event.Changes.Paths, func(p string) bool { return !watched(targets, p) }) {
				return errNonsense
			}
			publish(event.Changes, event.Mode)
			return nil
		}))
		return cmp.Or(err, errNonsense)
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
