package resume

import (
	"bufio"
	"errors"
	"io"
	"slices"

	"github.com/awf/awf/internal/buffer"
)

// Link is one connection between the two ends. Close must interrupt Read and Write.
type Link = io.ReadWriteCloser

// An abandoner is a [Link] whose Close waits for the other side, and that has a quicker
// way to let go of one that is dead or replaced. That must not end the worker.
type abandoner interface {
	Abandon()
}

// link is a [Link] in use by a stream.
type link struct {
	conn    Link
	wake    chan struct{} // says that there may be something to send
	byeSent chan struct{}
	dropped chan struct{} // closed once the link is out of use
	closed  chan struct{} // closed once conn is

	// The stream's mutex guards these.
	greeting        *buffer.Buffer // the first record, until it is sent
	beatDue, byeDue bool
	// busy says that a goroutine is sending, which keeps records in order. It stays set
	// after a failed write.
	busy bool
	// onUse, unless nil, is called when the client chooses this link.
	onUse func()
}

func (l *link) wakeUp() {
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

// addLink starts to read conn, and sends greeting on it. The caller holds mu.
func (s *stream) addLink(conn Link, greeting *buffer.Buffer) *link {
	l := &link{
		conn:     conn,
		greeting: greeting,
		wake:     make(chan struct{}, 1),
		byeSent:  make(chan struct{}),
		dropped:  make(chan struct{}),
		closed:   make(chan struct{}),
	}
	s.links = append(s.links, l)
	s.running.Go(func() { s.readLoop(l) })
	s.running.Go(func() { s.sendLoop(l) })
	return l
}

// switchTo makes l the link that data is sent on, from the last acknowledgement, and
// abandons the others. The caller holds mu.
func (s *stream) switchTo(l *link) {
	if s.current != l {
		s.current = l
		s.unsent = 0
		l.wakeUp()
	}
	for _, other := range slices.Clone(s.links) {
		if other != l {
			s.drop(other, abandon)
		}
	}
}

// drop takes l out of use, and has release close it in the background. The caller holds mu.
func (s *stream) drop(l *link, release func(Link)) {
	i := slices.Index(s.links, l)
	if i < 0 {
		return
	}
	s.links = slices.Delete(s.links, i, i+1)
	close(l.dropped)
	s.running.Go(func() {
		defer close(l.closed)
		release(l.conn)
	})
	if s.current == l {
		s.current = nil
		s.onHangUp()
	}
}

func closeLink(conn Link) { conn.Close() }

func abandon(conn Link) {
	if quick, ok := conn.(abandoner); ok {
		quick.Abandon()
		return
	}
	conn.Close()
}

// dropAll drops every link of a stream that has ended, and waits for its goroutines.
func (s *stream) dropAll(release func(Link)) {
	s.mu.Lock()
	for len(s.links) > 0 {
		s.drop(s.links[0], release)
	}
	s.mu.Unlock()
	s.running.Wait()
}

// readLoop handles l's records until it fails, and then drops it.
func (s *stream) readLoop(l *link) {
	reader := bufio.NewReaderSize(activityReader{stream: s, conn: l.conn}, 32<<10)
	for {
		r, err := readRecord(reader)
		if errors.Is(err, errMalformed) {
			s.end(err)
			return
		}
		if err != nil {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.drop(l, abandon)
			return
		}
		if err := s.handle(l, r); err != nil {
			s.end(err)
			return
		}
	}
}

// activityReader reads a link and records that the other end is alive. Any byte counts,
// because a whole record may take seconds on a slow link.
type activityReader struct {
	stream *stream
	conn   Link
}

func (r activityReader) Read(p []byte) (int, error) {
	n, err := r.conn.Read(p)
	if n > 0 {
		r.stream.heard.Store(true)
	}
	return n, err
}

func (s *stream) sendLoop(l *link) {
	for {
		s.flush(l)
		select {
		case <-l.wake:
		case <-l.dropped:
			return
		}
	}
}

// flush sends on l all that is due, unless another goroutine is doing so. After a failed
// write it leaves it to the reader to drop the link, since records may still be unread.
func (s *stream) flush(l *link) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for !l.busy {
		next := s.nextRecord(l)
		if next == nil {
			return
		}

		l.busy = true
		s.mu.Unlock()
		_, err := l.conn.Write(next.record.Bytes)
		s.mu.Lock()
		l.busy = err != nil

		if err == nil && kind(next.record.Bytes[0]) == kindBye {
			close(l.byeSent)
		}
		next.release()
	}
}

// nextRecord returns what is to be sent on l next, or nil. The caller holds mu, and
// releases the record.
func (s *stream) nextRecord(l *link) *outgoing {
	var next *outgoing
	switch {
	case l.greeting != nil:
		next = &outgoing{record: l.greeting}
		l.greeting = nil
	case l.beatDue:
		next = &outgoing{record: s.header(kindBeat, 0).encode(nil)}
		l.beatDue = false
	case l == s.current && s.unsent < len(s.replay):
		next = s.replay[s.unsent]
		s.unsent++
	case l.byeDue && !isClosed(l.byeSent):
		next = &outgoing{record: s.header(kindBye, 0).encode(nil)}
		l.byeDue = false
	default:
		return nil
	}
	next.users++
	s.spoke = true
	return next
}

// queueBye has a bye sent after the data on the current link, and returns that link.
// It returns nil during an outage.
func (s *stream) queueBye() *link {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current != nil {
		s.current.byeDue = true
		s.current.wakeUp()
	}
	return s.current
}
