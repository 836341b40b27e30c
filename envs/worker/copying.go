package worker

import (
	"context"

	"github.com/awf/awf/envs/internal/copying"
	"github.com/awf/awf/envs/internal/partial"
	"github.com/awf/awf/envs/internal/wire"
)

func (s *server) handleCopying(h wire.Handlers) {
	servePath(h, wire.Identify, func(ctx context.Context, path string, _ wire.None) (copying.Identity, error) {
		return s.env.CopyCalls().Identify(ctx, path)
	})
	serveAction(h, wire.CheckWritable, func(ctx context.Context, path string, _ wire.None) error {
		return s.env.CopyCalls().CheckWritable(ctx, path)
	})
	servePath(h, wire.FileVersion, s.env.CopyCalls().Version)
	wire.ReadSpan.Handle(h, s.readSpan)
	wire.WriteSpan.Handle(h, s.writeSpan)
	wire.Assemble.Handle(h, s.assemble)
}

func (s *server) readSpan(ctx context.Context, call *wire.Call, r wire.OnPath[partial.Query]) (wire.None, error) {
	return wire.None{}, s.env.CopyCalls().ReadSpan(ctx, r.Path, call.Stream(wire.Data).Pipe(ctx), r.Options)
}

func (s *server) writeSpan(ctx context.Context, call *wire.Call, r wire.OnPath[partial.Patch]) (wire.None, error) {
	return wire.None{}, s.env.CopyCalls().WriteSpan(ctx, r.Path, call.Stream(wire.Data).Pipe(ctx), r.Options)
}

func (s *server) assemble(ctx context.Context, call *wire.Call, r wire.OnPath[partial.File]) (wire.None, error) {
	fill := func(ctx context.Context, opened partial.Opened) (whole bool, err error) {
		if err := wire.Send(ctx, call.Stream(wire.Values), opened, nil); err != nil {
			return false, err
		}
		return wire.Receive[bool](ctx, call.Stream(wire.Values))
	}
	return wire.None{}, s.env.CopyCalls().Assemble(ctx, r.Path, r.Options, fill)
}
