package wire

import (
	"context"
	"io"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/awf/awf/envs/internal/fault"
)

// Send sends one value, with a payload of at most maxPayload bytes.
func Send[T any](ctx context.Context, s *Stream, value T, payload []byte) error {
	body, err := encoding.Marshal(value)
	if err != nil {
		return err
	}
	return s.send(ctx, body, payload)
}

// Receive returns the next value of a stream that has no payloads.
func Receive[T any](ctx context.Context, s *Stream) (value T, err error) {
	packet, err := s.Receive(ctx)
	if err != nil {
		return value, err
	}
	defer packet.Release()
	return decode[T](packet.body)
}

// Each calls handle for every value, until the stream ends. The payload is
// valid only during the call.
func Each[T any](ctx context.Context, s *Stream, handle func(value T, payload []byte) error) error {
	return eachPacket(ctx, s, func(packet Packet) error {
		value, err := decode[T](packet.body)
		if err != nil {
			return err
		}
		return handle(value, packet.Payload())
	})
}

// EachPayload is Each for a stream of plain bytes.
func EachPayload(ctx context.Context, s *Stream, handle func(payload []byte) error) error {
	return eachPacket(ctx, s, func(packet Packet) error { return handle(packet.Payload()) })
}

func eachPacket(ctx context.Context, s *Stream, handle func(Packet) error) error {
	for {
		packet, err := s.Receive(ctx)
		if err == io.EOF {
			return nil
		}
		if err != nil {
			return err
		}
		err = handle(packet)
		packet.Release()
		if err != nil {
			return err
		}
	}
}

const (
	// A page is sent once it has pageSize bytes, or when an item is added pageAge or
	// more after the last page, so that items that come slowly go out one by one.
	pageSize = 32 << 10
	pageAge  = 20 * time.Millisecond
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
	p.size += len(encoded)
	if p.size < pageSize && time.Since(p.lastSent) < pageAge {
		return nil
	}
	return p.Flush()
}

// Flush sends the items that are queued.
func (p *Pager[T]) Flush() error {
	if len(p.page) == 0 {
		return nil
	}
	err := sendPage(p.ctx, p.stream, p.page)
	p.page = p.page[:0]
	p.size = 0
	p.lastSent = time.Now()
	return err
}

// EachItem calls handle for every item that a Pager sends.
func EachItem[T any](ctx context.Context, s *Stream, handle func(T) error) error {
	return eachPacket(ctx, s, func(packet Packet) error {
		page, err := decodePage[T](packet)
		if err != nil {
			return err
		}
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
