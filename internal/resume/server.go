package resume

import (
	"fmt"
	"io"
	"time"
)

const (
	// unguardedWait is how long the worker waits after a hang-up if its client has no
	// guard. A client that was killed looks just like a link that was cut.
	unguardedWait = 5 * time.Second
	// recently is how lately the client must have been heard for a hang-up to mean
	// that it may have been killed. After a longer silence, the link was lost first.
	recently = 3 * time.Second
	// waitMargin lets the client give up first, and covers a login that is under way.
	waitMargin = 3 * time.Second
	// byeLimit is how long either end waits to deliver its bye.
	byeLimit = time.Second
)

// firstTerms hold until the client has stated its own. A cut may swallow those of a
// client that is already making calls. No command has started yet, so waiting does no harm.
var firstTerms = terms{wait: 10 * time.Minute, waitAfterHangUp: time.Minute}

// Server is the worker's end of a stream. Read fails once the client has stayed away
// for longer than it asked the worker to wait.
type Server struct {
	*stream
	address Address

	// The stream's mutex guards these.
	epoch   uint64
	terms   terms
	silence time.Duration
	hungUp  bool // whether the link ended while the client was being heard
}

// NewServer starts a stream on its first link. The caller must close it.
func NewServer(first Link, address Address) *Server {
	s := &Server{stream: newStream(), address: address, terms: firstTerms}
	s.onUse = s.use
	s.onHangUp = s.noteHangUp

	s.mu.Lock()
	defer s.mu.Unlock()
	// Data does not wait for the client to choose the first link, which would cost a round trip.
	s.current = s.greet(first)
	s.running.Go(s.countTime)
	return s
}

// Add offers the client a further link, and returns once that is no longer in use. It
// closes conn. If the client chooses the link, onUse is called before any data is read from it.
func (s *Server) Add(conn Link, onUse func()) {
	s.mu.Lock()
	if s.err != nil {
		s.mu.Unlock()
		_ = SayGone(conn, s.address.Host) // The client dials again if this fails.
		conn.Close()
		return
	}
	l := s.greet(conn)
	l.onUse = onUse
	s.mu.Unlock()
	<-l.closed
}

func (s *Server) greet(conn Link) *link {
	return s.addLink(conn, s.header(kindHello, 0).encode(s.address.encode()))
}

// use switches to l, unless the client has since chosen a later link.
func (s *Server) use(l *link, r record) error {
	stated, err := decodeTerms(r.payload.Bytes)
	if err != nil {
		return err
	}
	if r.offset <= s.epoch || isClosed(l.dropped) {
		return nil
	}
	s.epoch = r.offset
	s.terms = stated
	s.hungUp = false
	s.silence = 0
	s.switchTo(l)
	if l.onUse != nil {
		l.onUse()
	}
	return nil
}

func (s *Server) noteHangUp() {
	s.hungUp = s.silence < recently || s.address.Socket == ""
	if s.hungUp {
		s.silence = 0
	}
}

// countTime sends beats, and ends the stream when the client has been away for too long.
// The worker beats only in answer to the client, which thereby sets the pace of both.
func (s *Server) countTime() {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	var quiet time.Duration
	owesBeat := false
	for {
		select {
		case <-ticker.C:
		case <-s.done:
			return
		}

		a := s.onTick()
		quiet += tick
		if a.spoke {
			quiet = 0
			owesBeat = false
		}
		owesBeat = owesBeat || a.heard
		if owesBeat && quiet >= beatAfter-tick {
			s.sendBeat()
		}
		if err := s.countSilence(a.heard); err != nil {
			s.end(err)
		}
	}
}

// countSilence counts one tick, and returns an error once the wait is over.
func (s *Server) countSilence(heard bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.silence += tick
	if heard {
		s.silence = 0
	}
	if s.hungUp && s.terms.waitAfterHangUp < s.terms.wait && s.silence >= s.terms.waitAfterHangUp {
		return io.EOF
	}
	if s.silence-waitMargin >= s.terms.wait {
		return fmt.Errorf("the client has been away for %v", s.terms.wait)
	}
	return nil
}

// Dismiss ends the stream as a bye from the client would.
func (s *Server) Dismiss() { s.end(io.EOF) }

// Close says bye if there is a link, and closes all links.
func (s *Server) Close() error {
	s.end(errClosed)
	if l := s.queueBye(); l != nil {
		select {
		case <-l.byeSent:
		case <-l.dropped:
		case <-time.After(byeLimit):
		}
	}
	s.dropAll(closeLink)
	return nil
}

// LinkMonitor marks the stream as one that resumes; see [MonitorOf].
func (s *Server) LinkMonitor() *Monitor { return NewMonitor() }
