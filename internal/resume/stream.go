package resume

import (
	"errors"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/awf/awf/internal/buffer"
)

const (
	// replayLimit is how much an end keeps for sending again. Write waits while that
	// much is unacknowledged. A quarter of it would slow a copy on a long link.
	replayLimit = 4 << 20
	// ackEvery is how much an end receives before it acknowledges without waiting for a tick.
	ackEvery = 512 << 10
	// maxInbox is how many records may wait for Read.
	maxInbox = 16
	// tick is the unit in which both ends count time. An end that read a clock instead
	// would, after being suspended, take its own pause for the other's silence.
	tick = 100 * time.Millisecond
	// beatAfter is how long an end sends nothing before it sends a beat.
	beatAfter = time.Second
)

var errClosed = errors.New("the stream was closed")

// stream is what the two ends have in common: the bytes in each direction, and the links.
type stream struct {
	// onUse handles a use record, with mu held. It is nil at the client, which gets none.
	onUse func(*link, record) error
	// onHangUp is told, with mu held, that the current link has ended.
	onHangUp func()

	heard   atomic.Bool // whether any byte has arrived since the last tick
	running sync.WaitGroup
	done    chan struct{} // closed once err is set
	// byeHeard is closed once the other end has said bye.
	byeHeard chan struct{}

	mu      sync.Mutex
	changed sync.Cond // signals a change of the inbox, the replay queue or err
	err     error     // why the stream has ended
	links   []*link
	current *link // the link that data is sent on; nil during an outage
	spoke   bool  // whether a record has been sent since the last tick

	replay     []*outgoing // the data that is not acknowledged, oldest first
	replaySize int
	unsent     int // the index in replay of the next record for the current link
	written    uint64

	inbox    []*buffer.Buffer
	consumed int // how much of inbox[0] has been read
	received uint64
	reported uint64 // the last acknowledgement that was sent
}

// outgoing is an encoded data record. It never changes, so two links may send it at once.
type outgoing struct {
	record *buffer.Buffer
	end    uint64 // the offset that follows its payload
	// users counts the replay queue and the links that are sending it. The last one releases it.
	users int
}

func (o *outgoing) release() {
	o.users--
	if o.users == 0 {
		o.record.Release()
	}
}

func newStream() *stream {
	s := &stream{done: make(chan struct{}), byeHeard: make(chan struct{})}
	s.changed.L = &s.mu
	return s
}

// Read returns the other end's bytes. It waits through an outage, and returns io.EOF
// once the other end has closed the stream. An end must keep reading while it writes,
// because acknowledgements arrive behind data.
func (s *stream) Read(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.inbox) == 0 && s.err == nil {
		s.changed.Wait()
	}
	if len(s.inbox) == 0 || s.err == errClosed {
		return 0, s.err
	}

	first := s.inbox[0]
	n := copy(p, first.Bytes[s.consumed:])
	s.consumed += n
	if s.consumed == len(first.Bytes) {
		first.Release()
		s.inbox = slices.Delete(s.inbox, 0, 1)
		s.consumed = 0
		s.changed.Broadcast()
	}
	return n, nil
}

// Write sends p, or keeps it for the next link.
func (s *stream) Write(p []byte) (n int, err error) {
	for payload := range slices.Chunk(p, maxPayload) {
		current, err := s.enqueue(payload)
		if err != nil {
			return n, err
		}
		if current != nil {
			s.flush(current) // Leaving this to the link's goroutine would delay every call.
		}
		n += len(payload)
	}
	return n, nil
}

// enqueue waits for room in the replay queue and adds payload. It returns the current link.
func (s *stream) enqueue(payload []byte) (*link, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.replaySize >= replayLimit && s.err == nil {
		s.changed.Wait()
	}
	if s.err == io.EOF {
		return nil, io.ErrClosedPipe
	}
	if s.err != nil {
		return nil, s.err
	}

	record := s.header(kindData, s.written).encode(payload)
	s.written += uint64(len(payload))
	s.replay = append(s.replay, &outgoing{record: record, end: s.written, users: 1})
	s.replaySize += len(record.Bytes)
	return s.current, nil
}

// header returns a header that acknowledges all that has arrived. The caller holds mu.
func (s *stream) header(k kind, offset uint64) header {
	s.reported = s.received
	return header{kind: k, offset: offset, ack: s.received}
}

// handle acts on a record that came on l. An error ends the stream.
func (s *stream) handle(l *link, r record) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.acknowledge(r.ack); err != nil {
		return err
	}
	if r.kind == kindData {
		return s.accept(r)
	}

	defer r.payload.Release()
	switch {
	case r.kind == kindBeat:
		return nil
	case r.kind == kindBye:
		if !isClosed(s.byeHeard) {
			close(s.byeHeard)
		}
		return io.EOF
	case r.kind == kindUse && s.onUse != nil:
		return s.onUse(l, r)
	}
	return malformed("kind %d is out of place", r.kind)
}

// acknowledge forgets the records that lie before ack. The caller holds mu.
func (s *stream) acknowledge(ack uint64) error {
	if ack > s.written {
		return malformed("it acknowledges %d bytes, of %d", ack, s.written)
	}
	for len(s.replay) > 0 && s.replay[0].end <= ack {
		s.replaySize -= len(s.replay[0].record.Bytes)
		s.replay[0].release()
		s.replay[0] = nil
		s.replay = s.replay[1:]
		s.unsent = max(s.unsent-1, 0)
		s.changed.Broadcast()
	}
	return nil
}

// accept puts a data record in the inbox, unless it is a repeat. The caller holds mu.
func (s *stream) accept(r record) error {
	for len(s.inbox) >= maxInbox && s.err == nil {
		s.changed.Wait()
	}
	if r.offset > s.received && s.err == nil {
		return malformed("data at %d leaves a gap after %d", r.offset, s.received)
	}
	if r.offset < s.received || len(r.payload.Bytes) == 0 || s.err != nil {
		r.payload.Release()
		return nil
	}

	s.inbox = append(s.inbox, r.payload)
	s.received += uint64(len(r.payload.Bytes))
	s.changed.Broadcast()
	if s.received-s.reported >= ackEvery {
		s.beat()
	}
	return nil
}

// beat has a beat sent on the current link. It never waits. The caller holds mu.
func (s *stream) beat() {
	if s.current != nil {
		s.current.beatDue = true
		s.current.wakeUp()
	}
}

// activity is what has happened on a stream in one tick.
type activity struct {
	heard, spoke bool
	linked       bool
	// moved counts the bytes of the stream so far, in both directions.
	moved uint64
	// unacknowledged is the size of the replay queue.
	unacknowledged int
}

// onTick acknowledges what has arrived, and returns the activity since the last tick.
func (s *stream) onTick() activity {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.received > s.reported {
		s.beat()
	}
	a := activity{
		heard:          s.heard.Swap(false),
		spoke:          s.spoke,
		linked:         s.current != nil,
		moved:          s.written + s.received,
		unacknowledged: s.replaySize,
	}
	s.spoke = false
	return a
}

func (s *stream) sendBeat() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.beat()
}

// end ends the stream. Only the first reason is kept. The links stay open for a goodbye.
func (s *stream) end(reason error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err == nil {
		s.err = reason
		close(s.done)
		s.changed.Broadcast()
	}
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
