package remote

import (
	"context"
	"io"
	"math"
	"sync"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/handle"
	"github.com/awf/awf/envs/internal/wire"
)

// firstRead is what a read fetches until the reader proves to be sequential. After
// that only the stream's credit limits how far ahead the worker reads.
const firstRead = 64 << 10

// An openFile is the handle.Source for a file that the worker holds open.
type openFile struct {
	env     *env
	handle  *exchange[wire.OnPath[envs.OpenOptions], wire.None]
	running sync.WaitGroup

	// ahead is the stream that ReadNext consumes, or nil. It holds the file's bytes from
	// position to end, and stopAhead cancels its call.
	ahead         *wire.Pipe
	stopAhead     func(error)
	position, end int64
}

func (e *env) Open(ctx context.Context, path string, opts envs.OpenOptions) (envs.File, error) {
	path = e.Resolve(path)
	request := wire.OnPath[envs.OpenOptions]{Path: path, Options: opts}
	x, _, err := open[wire.None](ctx, e, wire.Open, path, request)
	if err != nil {
		return nil, err
	}
	f := &openFile{env: e, handle: x, position: -1}
	f.running.Go(func() {
		defer x.Leave()
		// The reply comes only when the handle ends, which the file's methods report.
		_, _ = x.reply()
	})
	return handle.File(x, path, f), nil
}

func (f *openFile) Release() {
	f.handle.Stop(handle.ErrClosed)
	f.running.Wait()
}

func (f *openFile) Stat() (envs.FileInfo, error) {
	request := wire.OnHandle[wire.None]{Handle: f.handle.call.ID()}
	return call(f.handle, f.env, wire.FileStat, f.handle.subject, request)
}

func (f *openFile) span(start, length int64) wire.OnHandle[wire.Span] {
	end := start + min(length, math.MaxInt64-start)
	return wire.OnHandle[wire.Span]{Handle: f.handle.call.ID(), Options: wire.Span{Start: start, End: end}}
}

func (f *openFile) ReadAt(p []byte, offset int64) (n int, err error) {
	receive := func(ctx context.Context, c *wire.Call) error {
		return wire.EachPayload(ctx, c.Stream(wire.Data), func(data []byte) error {
			n += copy(p[n:], data)
			return nil
		})
	}
	_, err = callStreaming(f.handle, f.env, wire.FileRead, f.handle.subject, f.span(offset, int64(len(p))), receive)
	if err == nil && n < len(p) {
		err = io.EOF
	}
	return n, err
}

func (f *openFile) ReadNext(p []byte, offset int64) (int, error) {
	if offset != f.position || f.ahead == nil || offset >= f.end {
		length := int64(max(firstRead, len(p)))
		if offset == f.position {
			length = math.MaxInt64
		}
		if err := f.readAhead(offset, length); err != nil {
			return 0, err
		}
	}
	n, err := f.ahead.Read(p)
	f.position += int64(n)
	if err != nil {
		f.stopAhead(nil)
		f.ahead = nil // The file may grow, so the next read asks again.
	}
	return n, err
}

// readAhead replaces f.ahead with a stream of length bytes from offset.
func (f *openFile) readAhead(offset, length int64) error {
	if f.ahead != nil {
		f.stopAhead(nil)
	}
	request := f.span(offset, length)
	x, err := begin(f.handle, f.env, wire.FileRead, f.handle.subject, request)
	if err != nil {
		f.ahead = nil
		return err
	}
	context.AfterFunc(x, func() {
		x.call.Cancel()
		x.Leave()
	})
	f.ahead = x.pipe(wire.Data)
	f.stopAhead = x.Stop
	f.position, f.end = offset, request.Options.End
	return nil
}
