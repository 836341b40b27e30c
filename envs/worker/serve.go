package worker

import (
	"context"

	"github.com/awf/awf/envs/internal/wire"
)

// serve adds the handler for a method that uses no streams.
func serve[Request, Reply any](
	h wire.Handlers, m wire.Method[Request, Reply], do func(context.Context, Request) (Reply, error),
) {
	m.Handle(h, func(ctx context.Context, _ *wire.Call, r Request) (Reply, error) {
		return do(ctx, r)
	})
}

// servePath is serve for a method on a path or on a task's id.
func servePath[Options, Reply any](
	h wire.Handlers, m wire.Method[wire.OnPath[Options], Reply],
	do func(context.Context, string, Options) (Reply, error),
) {
	serve(h, m, func(ctx context.Context, r wire.OnPath[Options]) (Reply, error) {
		return do(ctx, r.Path, r.Options)
	})
}

// serveAction is servePath for a method that has no result.
func serveAction[Options any](
	h wire.Handlers, m wire.Method[wire.OnPath[Options], wire.None],
	do func(context.Context, string, Options) error,
) {
	servePath(h, m, func(ctx context.Context, path string, opts Options) (wire.None, error) {
		return wire.None{}, do(ctx, path, opts)
	})
}
