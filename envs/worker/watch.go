package worker

import (
	"context"

	"github.com/awf/awf/envs/internal/wire"
)

func (s *server) handleWatch(h wire.Handlers) { wire.Watch.Handle(h, s.watch) }

func (s *server) watch(ctx context.Context, call *wire.Call, r wire.WatchRequest) (wire.None, error) {
	watcher, err := s.env.Watch(ctx, r.Targets, r.Options)
	if err != nil {
		return wire.None{}, err
	}
	defer watcher.Close()
	var batch wire.WatchBatch
	for {
		batch.Mode = watcher.Mode()
		if err := wire.Send(ctx, call.Stream(wire.Values), batch, nil); err != nil {
			return wire.None{}, err
		}
		if batch.Changes, err = watcher.Next(ctx); err != nil {
			return wire.None{}, err
		}
	}
}
