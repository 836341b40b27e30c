package remote

import (
	"context"
	"io"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/chunk"
	"github.com/awf/awf/envs/internal/copying"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/envs/internal/partial"
	"github.com/awf/awf/envs/internal/wire"
)

func (e *env) CopyCalls() copying.Calls[envs.Condition, envs.Stored] { return copyCalls{e} }

// copyCalls implements [copying.Calls].
type copyCalls struct{ env *env }

func (c copyCalls) Identify(ctx context.Context, path string) (copying.Identity, error) {
	return callPath(ctx, c.env, wire.Identify, path, wire.None{})
}

func (c copyCalls) CheckWritable(ctx context.Context, path string) error {
	return errorOf(callPath(ctx, c.env, wire.CheckWritable, path, wire.None{}))
}

func (c copyCalls) Version(ctx context.Context, path string, since *partial.Version) (partial.Version, error) {
	return callPath(ctx, c.env, wire.FileVersion, path, since)
}

func (c copyCalls) Cut(ctx context.Context, root string, cut partial.Cut) (chunk.List, error) {
	return callPath(ctx, c.env, wire.Cut, root, cut)
}

func (c copyCalls) Reuse(ctx context.Context, root string, reuse partial.Reuse) error {
	return errorOf(callPath(ctx, c.env, wire.Reuse, root, reuse))
}

func (c copyCalls) ReadSpans(ctx context.Context, path string, w io.Writer, query partial.Query) error {
	stream := func(ctx context.Context, call *wire.Call) error {
		_, err := call.Stream(wire.Data).Pipe(ctx).WriteTo(fault.CallerWriter{W: w})
		return err
	}
	return errorOf(callPathStreaming(ctx, c.env, wire.ReadSpans, path, query, stream))
}

func (c copyCalls) WriteSpans(ctx context.Context, path string, r io.Reader, spans []partial.Span) error {
	stream := func(ctx context.Context, call *wire.Call) error { return upload(ctx, call, r) }
	return errorOf(callPathStreaming(ctx, c.env, wire.WriteSpans, path, spans, stream))
}

func (c copyCalls) Assemble(
	ctx context.Context, root string, file partial.File, onlyIf map[string]envs.Condition, fill partial.Fill,
) (*envs.Stored, error) {
	stream := func(ctx context.Context, call *wire.Call) error {
		opened, err := wire.Receive[partial.Opened](ctx, call.Stream(wire.Values))
		if err == io.EOF {
			return errBadAnswer
		}
		if err != nil {
			return err
		}
		filled, err := fill(ctx, opened)
		if err != nil {
			return err
		}
		return wire.Send(ctx, call.Stream(wire.Values), filled, nil)
	}
	return callPathStreaming(ctx, c.env, wire.Assemble, root, wire.Assembly{File: file, If: onlyIf}, stream)
}
