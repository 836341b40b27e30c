package remote

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/envs/internal/hostpath"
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
	source := &watchSource{x: x, targets: targets, advanced: make(chan struct{})}
	return watch.NewFeed(x.Operation, subject, opened.Mode, source), nil
}

// watchSource is the watch.Producer of a watcher on the worker.
type watchSource struct {
	x       *exchange[wire.WatchRequest, wire.None]
	targets []envs.WatchTarget

	// sending keeps the numbers of flushes in order, and guards the last of them.
	sending   sync.Mutex
	requested uint64

	mu      sync.Mutex
	flushed uint64
	// advanced is closed and replaced when flushed rises.
	advanced chan struct{}
}

func (s *watchSource) Run(publish watch.Publish) error {
	err := wire.Each(s.x, s.x.values(), func(batch wire.WatchBatch, _ []byte) error {
		for _, changed := range batch.Changes.Paths {
			if !watched(s.targets, changed) {
				return errBadAnswer
			}
		}
		publish(batch.Changes, batch.Mode)
		s.noteFlushed(batch.Flushed)
		return nil
	})
	if _, err := s.x.finish(err); err != nil {
		return err
	}
	return errBadAnswer // A watch ends only by failing or being cancelled.
}

func (s *watchSource) noteFlushed(number uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if number > s.flushed {
		s.flushed = number
		close(s.advanced)
		s.advanced = make(chan struct{})
	}
}

func (s *watchSource) CatchUp(ctx context.Context) error {
	number, err := s.requestFlush(ctx)
	if err != nil {
		// The call has ended. Run is about to end ctx with the reason.
		<-ctx.Done()
		return err
	}
	for {
		s.mu.Lock()
		flushed, advanced := s.flushed, s.advanced
		s.mu.Unlock()
		if flushed >= number {
			return nil
		}
		select {
		case <-advanced:
		case <-ctx.Done():
			return fault.Done(ctx)
		}
	}
}

func (s *watchSource) requestFlush(ctx context.Context) (number uint64, err error) {
	s.sending.Lock()
	defer s.sending.Unlock()
	s.requested++
	return s.requested, wire.Send(ctx, s.x.values(), s.requested, nil)
}

// watched reports whether p is within a target. Callers act on these paths, so a
// worker must not be able to name others.
func watched(targets []envs.WatchTarget, p string) bool {
	return p == hostpath.OfAbs(p).Clean(p) && slices.ContainsFunc(targets, func(t envs.WatchTarget) bool {
		rest, found := strings.CutPrefix(p, t.Path)
		return found && (rest == "" || rest[0] == '/' || strings.HasSuffix(t.Path, "/"))
	})
}
