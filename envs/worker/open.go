package worker

import (
	"context"
	"io"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/envs/internal/handle"
	"github.com/awf/awf/envs/internal/wire"
)

func (s *server) openFile(
	ctx context.Context, call *wire.Call, r wire.OnPath[envs.OpenOptions],
) (wire.None, error) {
	file, err := s.env.Open(ctx, r.Path, r.Options)
	if err != nil {
		return wire.None{}, err
	}
	defer file.Close()
	defer s.files.add(call, file)()
	if err := wire.Send(ctx, call.Stream(wire.Values), wire.None{}, nil); err != nil {
		return wire.None{}, err
	}
	<-ctx.Done()
	return wire.None{}, nil
}

func (s *server) readFile(ctx context.Context, call *wire.Call, r wire.OnHandle[wire.Span]) (wire.None, error) {
	file, open := s.files.find(r.Handle)
	if !open {
		return wire.None{}, handle.ErrClosed
	}
	section := io.NewSectionReader(file, r.Options.Start, r.Options.End-r.Options.Start)
	_, err := fault.Copy(ctx, call.Stream(wire.Data).Pipe(ctx), section)
	return wire.None{}, err
}

func (s *server) statFile(_ context.Context, _ *wire.Call, r wire.OnHandle[wire.None]) (envs.FileInfo, error) {
	file, open := s.files.find(r.Handle)
	if !open {
		return envs.FileInfo{}, handle.ErrClosed
	}
	return file.Stat()
}
