package wire

import (
	"context"
	"io"

	"github.com/fxamacker/cbor/v2"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/buffer"
	"github.com/awf/awf/envs/internal/fault"
)

const (
	// window is each stream's first credit. It matches an SSH channel's window:
	// more would only queue. A sender with any credit left may send one message.
	window = 2 << 20
	// creditStep is how much a receiver consumes before it says so.
	creditStep = 128 << 10
	// messageOverhead makes empty messages cost something.
	messageOverhead = 128
)

// Stream carries messages both ways, in order, within the receiver's credit.
type Stream struct {
	call *Call
	id   StreamID

	// The rest is guarded by call.mu. Sending:
	credit         int
	ended, refused bool
	sending        bool // messages must reach the link in the order in which they took credit
	// Receiving:
	queue               []Message
	allowance, consumed int // the sender's credit as we know it, and what we owe
	peerEnded, refusing bool
	partlyRead          bool // a Pipe holds the rest of a message
}

// Message is what one frame of a stream carries.
type Message struct {
	body    cbor.RawMessage
	payload *buffer.Buffer
}

// Payload returns the raw bytes, which are valid until Release.
func (m Message) Payload() []byte {
	if m.payload == nil {
		return nil
	}
	return m.payload.Bytes
}

// Release recycles the payload.
func (m Message) Release() { m.payload.Release() }

func cost(body, payload []byte) int { return messageOverhead + len(body) + len(payload) }

// accept takes in a frame from the peer. It never blocks.
func (s *Stream) accept(f frame) error {
	s.call.mu.Lock()
	defer s.call.mu.Unlock()
	defer s.call.broadcast()
	switch f.Kind {
	case kindEnd:
		s.peerEnded = true
	case kindRefuse:
		s.refused = true
	case kindCredit:
		if int64(s.credit)+int64(f.Number) > window {
			return malformed("credit for more than was sent")
		}
		s.credit += int(f.Number)
	default:
		if s.allowance <= 0 {
			return malformed("data beyond its credit")
		}
		m := Message{f.Body, f.payload}
		s.allowance -= cost(m.body, m.Payload())
		if !s.refusing && !s.peerEnded {
			s.queue = append(s.queue, m)
		}
	}
	return nil
}

// Receive returns the next message. After the last it returns io.EOF if the
// stream or the call ended well, and otherwise the call's error. What arrived
// before the connection was lost is still delivered.
func (s *Stream) Receive(ctx context.Context) (Message, error) {
	s.call.mu.Lock()
	defer s.call.mu.Unlock()
	for {
		cut, giveUp := fault.Done(ctx), ctx.Done()
		if envs.KindOf(cut) == envs.ErrConnectionLost {
			cut, giveUp = nil, nil // the call is about to finish
		}
		switch {
		case s.refusing:
			return Message{}, io.ErrClosedPipe
		case s.peerEnded && len(s.queue) == 0:
			return Message{}, io.EOF
		case cut != nil:
			return Message{}, cut
		case len(s.queue) > 0:
			return s.pop(), nil
		case s.call.finished() && s.call.err != nil:
			return Message{}, s.call.err
		case s.call.finished():
			return Message{}, io.EOF
		}
		s.call.await(giveUp)
	}
}

func (s *Stream) pop() Message {
	m := s.queue[0]
	s.queue[0], s.queue = Message{}, s.queue[1:]
	s.consumed += cost(m.body, m.Payload())
	if s.consumed >= creditStep && !s.peerEnded && !s.call.finished() {
		s.call.conn.post(header{Kind: kindCredit, Call: s.call.id, Stream: s.id, Number: uint32(s.consumed)})
		s.allowance += s.consumed
		s.consumed = 0
	}
	s.partlyRead = m.payload != nil
	return m
}

// markRead notes that the last message has been passed on whole.
func (s *Stream) markRead() {
	s.call.mu.Lock()
	defer s.call.mu.Unlock()
	s.partlyRead = false
	s.call.broadcast()
}

// send waits for credit and for its turn on the link. It returns
// io.ErrClosedPipe if the stream was ended or refused, or the call is over.
func (s *Stream) send(ctx context.Context, body cbor.RawMessage, payload []byte) error {
	if err := s.reserve(ctx, cost(body, payload)); err != nil {
		return err
	}
	frame, err := encodeFrame(header{Kind: kindData, Call: s.call.id, Stream: s.id, Body: body}, payload)
	if err == nil {
		err = s.call.conn.out.send(ctx, s.call.done, frame)
	}
	s.call.mu.Lock()
	defer s.call.mu.Unlock()
	s.sending = false
	s.call.broadcast()
	if err != nil {
		s.credit += cost(body, payload)
		if s.call.finished() && s.call.err != nil {
			return s.call.err
		}
	}
	return err
}

func (s *Stream) reserve(ctx context.Context, amount int) error {
	s.call.mu.Lock()
	defer s.call.mu.Unlock()
	for {
		switch {
		case ctx.Err() != nil:
			return fault.Done(ctx)
		case s.call.finished() && s.call.err != nil:
			return s.call.err
		case s.ended || s.refused || s.call.finished():
			return io.ErrClosedPipe
		case s.credit > 0 && !s.sending:
			s.sending = true
			s.credit -= amount
			return nil
		}
		s.call.await(ctx.Done())
	}
}

// End tells the peer that no more will be sent: a clean EOF.
func (s *Stream) End() { s.announce(&s.ended, kindEnd) }

// Refuse tells the peer that no more will be received.
func (s *Stream) Refuse() { s.announce(&s.refusing, kindRefuse) }

func (s *Stream) announce(flag *bool, kind frameKind) {
	s.call.mu.Lock()
	defer s.call.mu.Unlock()
	if !*flag && !s.call.finished() {
		s.call.conn.post(header{Kind: kind, Call: s.call.id, Stream: s.id})
	}
	*flag = true
	s.call.broadcast()
}

// Drained waits until all that has arrived has been read from a Pipe, or refused.
func (s *Stream) Drained(ctx context.Context) error {
	s.call.mu.Lock()
	defer s.call.mu.Unlock()
	for (len(s.queue) > 0 || s.partlyRead) && !s.refusing {
		if err := fault.Done(ctx); err != nil {
			return err
		}
		s.call.await(ctx.Done())
	}
	return nil
}
