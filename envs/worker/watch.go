package worker

import (
	"context"
	"sync"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/watch"
	"github.com/awf/awf/envs/internal/wire"
)

func (s *server) handleWatch(h wire.Handlers) { wire.Watch.Handle(h, s.watch) }

func (s *server) watch(ctx context.Context, call *wire.Call, r wire.WatchRequest) (wire.None, error) {
	watcher, err := s.env.Watch(ctx, r.Targets, r.Options)
	if err != nil {
		return wire.None{}, err
	}
	defer watcher.Close()

	flushes := make(chan uint64)
	var receiving sync.WaitGroup
	defer receiving.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	receiving.Go(func() { receiveFlushes(ctx, call, flushes) })

	var batch wire.WatchBatch
	for {
		batch.Mode = watcher.Mode()
		if err := wire.Send(ctx, call.Stream(wire.Values), batch, nil); err != nil {
			return wire.None{}, err
		}
		batch, err = nextBatch(ctx, watcher, flushes)
		if err != nil {
			return wire.None{}, err
		}
	}
}

// receiveFlushes passes on the client's requests for a flush, until ctx is done.
func receiveFlushes(ctx context.Context, call *wire.Call, flushes chan<- uint64) {
	// What breaks this stream ends the call too, which reports it.
	_ = wire.Each(ctx, call.Stream(wire.Values), func(number uint64, _ []byte) error {
		select {
		case flushes <- number:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	})
}

// nextBatch waits for changes, or for a request to flush.
func nextBatch(ctx context.Context, watcher envs.Watcher, flushes <-chan uint64) (wire.WatchBatch, error) {
	waiting, interrupt := context.WithCancel(ctx)
	var flush uint64
	var listening sync.WaitGroup
	listening.Go(func() {
		select {
		case flush = <-flushes:
			interrupt()
		case <-waiting.Done():
		}
	})
	changes, err := watcher.Next(waiting)
	interrupt()
	listening.Wait()
	if flush == 0 {
		return wire.WatchBatch{Changes: changes}, err
	}

	// Next may have returned changes just as the request came.
	rest, err := watcher.Flush(ctx)
	return wire.WatchBatch{Changes: watch.Merge(changes, rest), Flushed: flush}, err
}
