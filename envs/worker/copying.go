package worker

import (
	"context"

	"github.com/awf/awf/envs"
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
	servePath(h, wire.Cut, s.env.CopyCalls().Cut)
	serveAction(h, wire.Reuse, s.env.CopyCalls().Reuse)
	wire.ReadSpans.Handle(h, s.readSpans)
	wire.WriteSpans.Handle(h, s.writeSpans)
	wire.Assemble.Handle(h, s.assemble)
}

func (s *server) readSpans(ctx context.Context, call *wire.Call, r wire.OnPath[partial.Query]) (wire.None, error) {
	return wire.None{}, s.env.CopyCalls().ReadSpans(ctx, r.Path, call.Stream(wire.Data).Pipe(ctx), r.Options)
}

func (s *server) writeSpans(ctx context.Context, call *wire.Call, r wire.OnPath[[]partial.Span]) (wire.None, error) {
	return wire.None{}, s.env.CopyCalls().WriteSpans(ctx, r.Path, call.Stream(wire.Data).Pipe(ctx), r.Options)
}

func (s *server) assemble(ctx context.Context, call *wire.Call, r wire.OnPath[wire.Assembly]) (*envs.Stored, error) {
	fill := func(ctx context.Context, opened partial.Opened) (partial.Filled, error) {
		if err := wire.Send(ctx, call.Stream(wire.Values), opened, nil); err != nil {
			return partial.Filled{}, err
		}
		return wire.Receive[partial.Filled](ctx, call.Stream(wire.Values))
	}
	return s.env.CopyCalls().Assemble(ctx, r.Path, r.Options.File, r.Options.If, fill)
}
