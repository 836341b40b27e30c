package wire

import (
	"sync"

	"github.com/fxamacker/cbor/v2"
)

// StreamID names one of a call's streams. Each runs both ways.
type StreamID uint8

// The streams of a call.
const (
	Values StreamID = iota // typed values: that a handle is ready, then entries, matches or changes
	Data                   // content; a command's stdin one way and stdout the other
	Stderr
	streamCount
)

// Call is one request, its streams and its reply. A handle, such as a process
// or an open file, is a call that stays open, so cancelling the call releases it.
type Call struct {
	conn    *conn
	id      uint64
	streams [streamCount]Stream
	cancel  func() // at the worker, stops the handler

	mu      sync.Mutex
	changed chan struct{} // if not nil, closed at the next change of any stream

	done  chan struct{}
	reply cbor.RawMessage
	err   error
}

func newCall(c *conn, id uint64) *Call {
	call := &Call{conn: c, id: id, done: make(chan struct{})}
	for i := range call.streams {
		call.streams[i] = Stream{call: call, id: StreamID(i), credit: window, allowance: window}
	}
	return call
}

// ID returns the number by which other calls refer to this call's handle.
func (c *Call) ID() uint64 { return c.id }

// Stream returns one of the call's streams.
func (c *Call) Stream(id StreamID) *Stream { return &c.streams[id] }

// Done is closed once the call has its reply or the connection has ended.
func (c *Call) Done() <-chan struct{} { return c.done }

// Err returns the call's failure. It is valid once Done is closed.
func (c *Call) Err() error { return c.err }

// Cancel asks the worker to stop the call. The reply still comes.
func (c *Call) Cancel() {
	if !c.finished() {
		c.conn.sendControl(header{Kind: kindCancel, Call: c.id})
	}
}

// finish records the outcome. It is called once, by whoever took the call out of the
// connection's table.
func (c *Call) finish(reply cbor.RawMessage, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.reply = reply
	c.err = err
	close(c.done)
	c.broadcast()
}

func (c *Call) finished() bool {
	select {
	case <-c.done:
		return true
	default:
		return false
	}
}

// broadcast wakes every goroutine that is in wait. The caller must hold c.mu.
func (c *Call) broadcast() {
	if c.changed != nil {
		close(c.changed)
		c.changed = nil
	}
}

// wait is like sync.Cond.Wait, but also returns when giveUp is closed. The caller
// must hold c.mu.
func (c *Call) wait(giveUp <-chan struct{}) {
	if c.changed == nil {
		c.changed = make(chan struct{})
	}
	changed := c.changed
	c.mu.Unlock()
	defer c.mu.Lock()
	select {
	case <-changed:
	case <-giveUp:
	}
}
