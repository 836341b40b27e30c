package worker

import (
	"cmp"
	"context"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/wire"
)

func (s *server) handleFiles(h wire.Handlers) {
	answer(h, wire.Stat, s.env.Stat)
	perform(h, wire.Mkdir, s.env.Mkdir)
	perform(h, wire.Remove, s.env.Remove)
	perform(h, wire.Rename, s.env.Rename)
	answer(h, wire.Hash, s.env.Hash)
	perform(h, wire.Truncate, s.env.Truncate)
	perform(h, wire.Chmod, s.env.Chmod)
	answer(h, wire.Canonical, func(ctx context.Context, path string, _ wire.None) (string, error) { return s.env.Canonical(ctx, path) })
	answer(h, wire.ScanLines, func(ctx context.Context, path string, lines wire.Span) (envs.LineRange, error) {
		return s.env.ScanLines(ctx, path, lines.Start, lines.End)
	})
	perform(h, wire.Chtimes, func(ctx context.Context, path string, t wire.Times) error {
		return s.env.Chtimes(ctx, path, t.Accessed, t.Modified)
	})
	perform(h, wire.Symlink, func(ctx context.Context, path, target string) error { return s.env.Symlink(ctx, target, path) })
	perform(h, wire.Flush, func(ctx context.Context, path string, _ wire.None) error { return s.env.Flush(ctx, path) })
	wire.Open.Handle(h, s.openFile)
	wire.FileRead.Handle(h, s.readFile)
	wire.FileStat.Handle(h, s.statFile)
	wire.Pack.Handle(h, s.pack)
	wire.Unpack.Handle(h, s.unpack)
	wire.Read.Handle(h, s.read)
	wire.Write.Handle(h, s.write)
	wire.ReadDir.Handle(h, s.readDir)
}

// answer serves a method on a path that needs no stream.
func answer[Options, Reply any](h wire.Handlers, m wire.Method[wire.OnPath[Options], Reply], do func(context.Context, string, Options) (Reply, error)) {
	m.Handle(h, func(ctx context.Context, _ *wire.Call, r wire.OnPath[Options]) (Reply, error) {
		return do(ctx, r.Path, r.Options)
	})
}

// perform is answer for a method that has no result.
func perform[Options any](h wire.Handlers, m wire.Method[wire.OnPath[Options], wire.None], do func(context.Context, string, Options) error) {
	answer(h, m, func(ctx context.Context, path string, opts Options) (wire.None, error) {
		return wire.None{}, do(ctx, path, opts)
	})
}

func (s *server) read(ctx context.Context, call *wire.Call, r wire.OnPath[envs.ReadOptions]) (wire.None, error) {
	_, err := s.env.Read(ctx, r.Path, call.Stream(wire.Data).Pipe(ctx), r.Options)
	return wire.None{}, err
}

func (s *server) write(ctx context.Context, call *wire.Call, r wire.OnPath[envs.WriteOptions]) (wire.None, error) {
	return wire.None{}, s.env.Write(ctx, r.Path, call.Stream(wire.Data).Pipe(ctx), r.Options)
}

func (s *server) readDir(ctx context.Context, call *wire.Call, r wire.OnPath[wire.None]) (wire.None, error) {
	pager := wire.NewPager[envs.FileInfo](ctx, call.Stream(wire.Events))
	for entry, err := range s.env.ReadDir(ctx, r.Path) {
		if err == nil {
			err = pager.Add(entry)
		}
		if err != nil {
			return wire.None{}, cmp.Or(pager.Flush(), err)
		}
	}
	return wire.None{}, pager.Flush()
}
