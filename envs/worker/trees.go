package worker

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/wire"
)

// resultDelay is the longest that a result waits for others to fill its page.
const resultDelay = 50 * time.Millisecond

func (s *server) handleTrees(h wire.Handlers) {
	serveSearch(h, wire.Walk, s.walk)
	serveSearch(h, wire.Grep, s.env.Grep)
}

func (s *server) walk(
	ctx context.Context, root string, opts envs.WalkOptions, send func(wire.Walked) error,
) (envs.Summary, error) {
	return s.env.Walk(ctx, root, opts, func(entry envs.Entry) error { return send(wire.ToWalked(entry)) })
}

// serveSearch serves a method that streams what it finds in a tree.
func serveSearch[Options, Result any](
	h wire.Handlers, m wire.Method[wire.OnPath[Options], envs.Summary],
	search func(context.Context, string, Options, func(Result) error) (envs.Summary, error),
) {
	m.Handle(h, func(ctx context.Context, call *wire.Call, r wire.OnPath[Options]) (envs.Summary, error) {
		pages := &timelyPager[Result]{pager: wire.NewPager[Result](ctx, call.Stream(wire.Values))}
		var flusher sync.WaitGroup
		defer flusher.Wait()
		ended := make(chan struct{})
		defer close(ended)
		flusher.Go(func() { pages.flushUntil(ended) })

		summary, err := search(ctx, r.Path, r.Options, pages.add)
		// The client gets what was found even if the search failed.
		flushErr := pages.flush()
		return summary, cmp.Or(err, flushErr)
	})
}

// A timelyPager is a wire.Pager that a second goroutine can flush, so that results do
// not wait while the search finds nothing more. After a failure it sends nothing.
type timelyPager[T any] struct {
	mu    sync.Mutex
	pager *wire.Pager[T]
	err   error
}

func (p *timelyPager[T]) add(item T) error {
	return p.do(func() error { return p.pager.Add(item) })
}

func (p *timelyPager[T]) flush() error { return p.do(p.pager.Flush) }

func (p *timelyPager[T]) do(step func() error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.err == nil {
		p.err = step()
	}
	return p.err
}

func (p *timelyPager[T]) flushUntil(ended <-chan struct{}) {
	for p.flush() == nil {
		select {
		case <-ended:
			return
		case <-time.After(resultDelay):
		}
	}
}
