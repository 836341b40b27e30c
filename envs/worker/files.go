package worker

import (
	"context"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/wire"
)

func (s *server) handleFiles(h wire.Handlers) {
	servePath(h, wire.Stat, s.env.Stat)
	serveAction(h, wire.Mkdir, s.env.Mkdir)
	serveAction(h, wire.Remove, s.env.Remove)
	serveAction(h, wire.Rename, s.env.Rename)
	servePath(h, wire.Hash, s.env.Hash)
	serveAction(h, wire.Truncate, s.env.Truncate)
	serveAction(h, wire.Chmod, s.env.Chmod)
	servePath(h, wire.Canonical, func(ctx context.Context, path string, _ wire.None) (string, error) {
		return s.env.Canonical(ctx, path)
	})
	servePath(h, wire.ScanLines, func(ctx context.Context, path string, lines wire.Span) (envs.LineRange, error) {
		return s.env.ScanLines(ctx, path, lines.Start, lines.End)
	})
	serveAction(h, wire.Chtimes, func(ctx context.Context, path string, t wire.Times) error {
		return s.env.Chtimes(ctx, path, t.Accessed, t.Modified)
	})
	serveAction(h, wire.Symlink, func(ctx context.Context, path, target string) error {
		return s.env.Symlink(ctx, target, path)
	})
	serveAction(h, wire.Flush, func(ctx context.Context, path string, _ wire.None) error {
		return s.env.Flush(ctx, path)
	})

	wire.Open.Handle(h, s.openFile)
	wire.FileRead.Handle(h, s.readFile)
	wire.FileStat.Handle(h, s.statFile)
	s.handlePacking(h)
	s.handleCopying(h)
	wire.Read.Handle(h, s.read)
	wire.Write.Handle(h, s.write)
	wire.ReadDir.Handle(h, s.readDir)
}

func (s *server) read(ctx context.Context, call *wire.Call, r wire.OnPath[envs.ReadOptions]) (wire.None, error) {
	_, err := s.env.Read(ctx, r.Path, call.Stream(wire.Data).Pipe(ctx), r.Options)
	return wire.None{}, err
}

func (s *server) write(ctx context.Context, call *wire.Call, r wire.OnPath[envs.WriteOptions]) (wire.None, error) {
	return wire.None{}, s.env.Write(ctx, r.Path, call.Stream(wire.Data).Pipe(ctx), r.Options)
}

func (s *server) readDir(ctx context.Context, call *wire.Call, r wire.OnPath[wire.None]) (wire.None, error) {
	pager := wire.NewPager[envs.FileInfo](ctx, call.Stream(wire.Values))
	for entry, err := range s.env.ReadDir(ctx, r.Path) {
		if err == nil {
			err = pager.Add(entry)
		}
		if err != nil {
			// The client gets the entries that were read before the failure.
			if flushErr := pager.Flush(); flushErr != nil {
				return wire.None{}, flushErr
			}
			return wire.None{}, err
		}
	}
	return wire.None{}, pager.Flush()
}
