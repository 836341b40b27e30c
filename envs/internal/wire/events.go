package wire

import (
	"context"
	"io"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/awf/awf/envs/internal/fault"
)

// Send sends one event, with a payload of at most MaxPayload bytes.
func Send[T any](ctx context.Context, s *Stream, event T, payload []byte) error {
	body, err := encoding.Marshal(event)
	if err != nil {
		return err
	}
	return s.send(ctx, body, payload)
}

// Receive returns the next event of a stream that has no payloads.
func Receive[T any](ctx context.Context, s *Stream) (event T, err error) {
	m, err := s.Receive(ctx)
	if err != nil {
		return event, err
	}
	defer m.Release()
	return decode[T](m.body)
}

// Each calls handle for every event, until the stream ends. The payload is
// valid only during the call.
func Each[T any](ctx context.Context, s *Stream, handle func(event T, payload []byte) error) error {
	return eachMessage(ctx, s, func(m Message) error {
		event, err := decode[T](m.body)
		if err != nil {
			return err
		}
		return handle(event, m.Payload())
	})
}

// EachPayload is Each for a stream of plain bytes.
func EachPayload(ctx context.Context, s *Stream, handle func(payload []byte) error) error {
	return eachMessage(ctx, s, func(m Message) error { return handle(m.Payload()) })
}

func eachMessage(ctx context.Context, s *Stream, handle func(Message) error) error {
	for {
		m, err := s.Receive(ctx)
		if err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
		err = handle(m)
		if m.Release(); err != nil {
			return err
		}
	}
}

const (
	pageSize = 32 << 10
	// pageAge lets items that come slowly go out one by one.
	pageAge = 20 * time.Millisecond
)

// Pager sends a long series of small items a page at a time.
type Pager[T any] struct {
	ctx      context.Context
	stream   *Stream
	page     []cbor.RawMessage
	size     int
	lastSent time.Time
}

// NewPager returns a Pager, which must be flushed after the last item.
func NewPager[T any](ctx context.Context, s *Stream) *Pager[T] {
	return &Pager[T]{ctx: ctx, stream: s, lastSent: time.Now()}
}

// Add queues one item.
func (p *Pager[T]) Add(item T) error {
	encoded, err := encoding.Marshal(item)
	if err != nil {
		return err
	}
	p.page = append(p.page, encoded)
	if p.size += len(encoded); p.size < pageSize && time.Since(p.lastSent) < pageAge {
		return nil
	}
	return p.Flush()
}

// Flush sends the items that are queued.
func (p *Pager[T]) Flush() error {
	if len(p.page) == 0 {
		return nil
	}
	err := Send(p.ctx, p.stream, p.page, nil)
	p.page, p.size, p.lastSent = p.page[:0], 0, time.Now()
	return err
}

// EachItem calls handle for every item that a Pager sends.
func EachItem[T any](ctx context.Context, s *Stream, handle func(T) error) error {
	return Each(ctx, s, func(page []T, _ []byte) error {
		for _, item := range page {
			if err := fault.Done(ctx); err != nil {
				return err
			}
			if err := handle(item); err != nil {
				return err
			}
		}
		return nil
	})
}
