package local

import (
	"context"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/envs/internal/watch"
)

func (e *env) Watch(ctx context.Context, targets []envs.WatchTarget, opts envs.WatchOptions) (envs.Watcher, error) {
	targets, err := watch.Prepare(e.State, targets, opts)
	if err != nil {
		return nil, err
	}
	subject := watch.Subject(targets)
	op, err := e.Enter(ctx)
	if err != nil {
		return nil, fault.Wrap(watch.Op, subject, err)
	}
	monitor, err := watch.Cover(op, targets, opts)
	if err != nil {
		op.Leave()
		return nil, fault.Wrap(watch.Op, subject, err)
	}
	return watch.NewFeed(op, subject, monitor.Mode(), monitor), nil
}
