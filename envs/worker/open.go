package worker

import (
	"context"
	"io"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/envs/internal/handle"
	"github.com/awf/awf/envs/internal/wire"
)

func (s *server) openFile(ctx context.Context, call *wire.Call, r wire.OnPath[envs.OpenOptions]) (wire.None, error) {
	file, err := s.env.Open(ctx, r.Path, r.Options)
	if err != nil {
		return wire.None{}, err
	}
	defer file.Close()
	defer s.files.publish(call, file)()
	if err = wire.Send(ctx, call.Stream(wire.Events), wire.None{}, nil); err == nil {
		<-ctx.Done()
	}
	return wire.None{}, err
}

func (s *server) readFile(ctx context.Context, call *wire.Call, r wire.OnHandle[wire.Span]) (wire.None, error) {
	file, open := s.files.find(r.Handle)
	if !open {
		return wire.None{}, handle.ErrClosed
	}
	_, err := fault.Copy(ctx, call.Stream(wire.Data).Pipe(ctx), io.NewSectionReader(file, r.Options.Start, r.Options.End-r.Options.Start))
	return wire.None{}, err
}

func (s *server) statFile(_ context.Context, _ *wire.Call, r wire.OnHandle[wire.None]) (envs.FileInfo, error) {
	file, open := s.files.find(r.Handle)
	if !open {
		return envs.FileInfo{}, handle.ErrClosed
	}
	return file.Stat()
}
