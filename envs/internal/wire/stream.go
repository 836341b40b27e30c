package wire

import (
	"context"
	"io"

	"github.com/fxamacker/cbor/v2"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/internal/buffer"
)

const (
	// window is the credit, in bytes, that each stream starts with. It matches an SSH
	// channel's window, since more would only queue there. A sender that has any
	// credit left may send one packet.
	window = 2 << 20
	// creditStep is how much a receiver consumes before it returns the credit.
	creditStep = 128 << 10
	// packetOverhead is added to each packet's cost, so that empty ones use credit too.
	packetOverhead = 128
)

// Stream carries packets both ways, in order, within the receiver's credit.
type Stream struct {
	call *Call
	id   StreamID

	// The remaining fields are guarded by call.mu. These are for sending.
	credit  int
	ended   bool // this side has called End
	refused bool // the peer has called Refuse
	sending bool // a send is under way; packets must go out in the order in which they took credit

	// These are for receiving.
	queue      []Packet
	allowance  int  // the credit that the peer has left, as far as this side knows
	consumed   int  // the credit that has been used up and not yet returned
	peerEnded  bool // the peer has called End
	refusing   bool // this side has called Refuse
	partlyRead bool // a Pipe holds the rest of a packet
}

// Packet is what one frame of a stream carries.
type Packet struct {
	body    cbor.RawMessage
	payload *buffer.Buffer
}

// Payload returns the raw bytes, which are valid until Release.
func (packet Packet) Payload() []byte {
	if packet.payload == nil {
		return nil
	}
	return packet.payload.Bytes
}

// Release recycles the payload.
func (packet Packet) Release() { packet.payload.Release() }

func cost(body, payload []byte) int { return packetOverhead + len(body) + len(payload) }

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
		packet := Packet{body: f.Body, payload: f.payload}
		s.allowance -= cost(packet.body, packet.Payload())
		if !s.refusing && !s.peerEnded {
			s.queue = append(s.queue, packet)
		}
	}
	return nil
}

// Receive returns the next packet. After the last it returns io.EOF if the
// stream or the call ended well, and otherwise the call's error. What arrived
// before the connection was lost is still delivered.
func (s *Stream) Receive(ctx context.Context) (Packet, error) {
	s.call.mu.Lock()
	defer s.call.mu.Unlock()
	for {
		ctxErr := fault.Done(ctx)
		giveUp := ctx.Done()
		if envs.KindOf(ctxErr) == envs.ErrConnectionLost {
			// Deliver what is queued. The call is about to finish with the same error.
			ctxErr, giveUp = nil, nil
		}
		switch {
		case s.refusing:
			return Packet{}, io.ErrClosedPipe
		case s.peerEnded && len(s.queue) == 0:
			return Packet{}, io.EOF
		case ctxErr != nil:
			return Packet{}, ctxErr
		case len(s.queue) > 0:
			return s.pop(), nil
		case s.call.finished() && s.call.err != nil:
			return Packet{}, s.call.err
		case s.call.finished():
			return Packet{}, io.EOF
		}
		s.call.wait(giveUp)
	}
}

// pop takes the first packet off the queue, and returns credit to the peer when
// enough has been consumed. The caller must hold call.mu.
func (s *Stream) pop() Packet {
	packet := s.queue[0]
	s.queue[0] = Packet{}
	s.queue = s.queue[1:]

	s.consumed += cost(packet.body, packet.Payload())
	if s.consumed >= creditStep && !s.peerEnded && !s.call.finished() {
		s.call.conn.sendControl(header{Kind: kindCredit, Call: s.call.id, Stream: s.id, Number: uint32(s.consumed)})
		s.allowance += s.consumed
		s.consumed = 0
	}
	s.partlyRead = packet.payload != nil
	return packet
}

// markRead notes that the last packet has been passed on whole.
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
		err = s.call.conn.out.sendData(ctx, s.call.done, frame)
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

// reserve waits until the stream has credit and no other send is under way, and then
// takes amount from the credit.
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
		s.call.wait(ctx.Done())
	}
}

// End tells the peer that no more will be sent: a clean EOF.
func (s *Stream) End() { s.announce(&s.ended, kindEnd) }

// Refuse tells the peer that no more will be received.
func (s *Stream) Refuse() { s.announce(&s.refusing, kindRefuse) }

// announce sets flag, and sends a frame of the given kind the first time.
func (s *Stream) announce(flag *bool, kind frameKind) {
	s.call.mu.Lock()
	defer s.call.mu.Unlock()
	if !*flag && !s.call.finished() {
		s.call.conn.sendControl(header{Kind: kind, Call: s.call.id, Stream: s.id})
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
		s.call.wait(ctx.Done())
	}
	return nil
}
