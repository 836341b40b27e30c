package wire

import (
	"context"
	"io"
	"sync"

	"github.com/awf/awf/internal/buffer"
)

// Pipe reads and writes a stream's payloads as plain bytes. Its methods stop waiting
// when its context is done.
type Pipe struct {
	*Stream
	ctx context.Context

	reading sync.Mutex
	current Packet
	unread  []byte

	writing sync.Mutex // keeps one Write's chunks together
}

// Pipe returns the stream as an io.ReadWriter.
func (s *Stream) Pipe(ctx context.Context) *Pipe { return &Pipe{Stream: s, ctx: ctx} }

func (p *Pipe) Read(b []byte) (int, error)  { return p.ReadContext(p.ctx, b) }
func (p *Pipe) Write(b []byte) (int, error) { return p.WriteContext(p.ctx, b) }

// ReadContext is Read with a context of its own.
func (p *Pipe) ReadContext(ctx context.Context, b []byte) (int, error) {
	p.reading.Lock()
	defer p.reading.Unlock()
	if len(b) == 0 {
		return 0, nil
	}
	if err := p.fill(ctx); err != nil {
		return 0, err
	}
	n := copy(b, p.unread)
	p.consume(n)
	return n, nil
}

// WriteTo copies the stream to w, without a buffer in between.
func (p *Pipe) WriteTo(w io.Writer) (copied int64, err error) {
	p.reading.Lock()
	defer p.reading.Unlock()
	for {
		err := p.fill(p.ctx)
		if err == io.EOF {
			return copied, nil
		}
		if err != nil {
			return copied, err
		}
		n, err := w.Write(p.unread)
		p.consume(n)
		copied += int64(n)
		if err != nil {
			return copied, err
		}
	}
}

func (p *Pipe) consume(n int) {
	p.unread = p.unread[n:]
	if len(p.unread) == 0 {
		p.markRead()
	}
}

// fill receives packets until there are unread bytes. It drops those of a stream
// that has been refused.
func (p *Pipe) fill(ctx context.Context) (err error) {
	p.call.mu.Lock()
	if p.refusing {
		p.unread = nil
	}
	p.call.mu.Unlock()
	for len(p.unread) == 0 && err == nil {
		p.current.Release()
		p.current, err = p.Receive(ctx)
		p.unread = p.current.Payload()
	}
	return err
}

// WriteContext is Write with a context of its own.
func (p *Pipe) WriteContext(ctx context.Context, b []byte) (written int, err error) {
	p.writing.Lock()
	defer p.writing.Unlock()
	for written < len(b) {
		size := min(len(b)-written, maxPayload)
		if err := p.send(ctx, nil, b[written:written+size]); err != nil {
			return written, err
		}
		written += size
	}
	return written, nil
}

// Close ends the sending half.
func (p *Pipe) Close() error {
	p.End()
	return nil
}

// ReadFrom copies r to the stream. It starts with a small buffer, since most
// streams are idle or short, and there may be thousands.
func (p *Pipe) ReadFrom(r io.Reader) (copied int64, err error) {
	chunk := buffer.Get(4 << 10)
	defer func() { chunk.Release() }()
	for {
		n, readErr := r.Read(chunk.Bytes)
		written, err := p.Write(chunk.Bytes[:n])
		copied += int64(written)
		if err != nil || readErr == io.EOF {
			return copied, err
		}
		if readErr != nil {
			return copied, readErr
		}
		if n == len(chunk.Bytes) && n < maxPayload {
			chunk.Release()
			chunk = buffer.Get(4 * n)
		}
	}
}
