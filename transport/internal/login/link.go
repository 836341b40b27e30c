package login

import (
	"bytes"
	"errors"
	"net"
	"sync/atomic"
)

const (
	// setUpReads is enough reads to log in and open the first session.
	setUpReads = 48
	// maxPreamble is how much is kept of what a server says before its version.
	maxPreamble = 200
)

// link is the byte stream under an SSH connection. It observes what x/crypto does
// not report: the server's greeting, signs of life, and why the connection failed.
type link struct {
	net.Conn
	reads atomic.Int64
	cause atomic.Pointer[error]

	// The greeting is read by the goroutine that logs in, before any other starts.
	onGreeting func() // nil once called
	line       []byte // the start of the current line
	preamble   []byte
}

func newLink(conn net.Conn, onGreeting func()) *link {
	return &link{Conn: conn, onGreeting: onGreeting}
}

func (l *link) Read(p []byte) (int, error) {
	n, err := l.Conn.Read(p)
	if l.onGreeting != nil {
		// x/crypto reads the greeting a byte at a time, so these reads are not counted.
		l.scanGreeting(p[:n])
	} else if n > 0 && l.reads.Add(1) <= setUpReads {
		quickAck(l.Conn)
	}
	return n, l.recordFailure(err)
}

func (l *link) Write(p []byte) (int, error) {
	n, err := l.Conn.Write(p)
	return n, l.recordFailure(err)
}

// scanGreeting calls onGreeting at the end of the first line that starts with "SSH-".
func (l *link) scanGreeting(data []byte) {
	const version = "SSH-"
	for _, c := range data {
		if len(l.preamble) < maxPreamble {
			l.preamble = append(l.preamble, c)
		}
		switch {
		case c == '\n' && string(l.line) == version:
			l.onGreeting()
			l.onGreeting = nil
			l.preamble = nil
			return
		case c == '\n':
			l.line = l.line[:0]
		case len(l.line) < len(version):
			l.line = append(l.line, c)
		}
	}
}

// firstLine returns the first line from a server that never gave an SSH version.
func (l *link) firstLine() string {
	first, _, _ := bytes.Cut(bytes.TrimSpace(l.preamble), []byte("\n"))
	return string(bytes.TrimSpace(first))
}

// recordFailure remembers err if it is the link's first failure, and returns the
// first failure in place of any later one. Being closed from this side is not one.
func (l *link) recordFailure(err error) error {
	if err == nil {
		return nil
	}
	if !errors.Is(err, net.ErrClosed) {
		l.cause.CompareAndSwap(nil, new(err))
	}
	if cause := l.failure(); cause != nil {
		return cause
	}
	return err
}

func (l *link) failure() error {
	if cause := l.cause.Load(); cause != nil {
		return *cause
	}
	return nil
}

// abort closes the link, so that reads and writes fail with cause.
func (l *link) abort(cause error) {
	_ = l.recordFailure(cause)
	_ = l.Close()
}
