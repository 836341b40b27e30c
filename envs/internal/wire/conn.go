package wire

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/awf/awf/internal/buffer"
	"github.com/awf/awf/internal/resume"
)

const (
	// pingAfter is how long a side sends nothing before it sends a ping. Each side
	// pings by itself and pings are not answered, because a ping could wait behind an
	// upload for longer than any time limit on its answer.
	pingAfter = 15 * time.Second
	// Each side ends the connection when it has received nothing for its limit. The
	// worker's is longer, so that a suspended client keeps its commands.
	clientSilenceLimit = resume.PlainLimit
	workerSilenceLimit = 10 * time.Minute
	// tick is the unit in which silence is counted. A process that read a clock
	// instead would, after being suspended, take its own pause for the peer's silence.
	tick = time.Second
)

var errClosed = errors.New("the connection was closed")

// conn is what the two ends of a connection have in common.
type conn struct {
	link   io.ReadWriteCloser
	reader *bufio.Reader
	out    outbox
	// explain turns the reason why the connection ended into the error of its
	// calls. It runs once, before any of them sees the end.
	explain func(reason error) error

	// writing holds a token while a goroutine uses writer and batch. It is no mutex, because
	// waiting for one would stop the clock of a test that runs under testing/synctest.
	writing chan struct{}
	writer  *bufio.Writer
	batch   []*buffer.Buffer

	received, sent atomic.Bool // whether any bytes were, since the last tick
	loops          sync.WaitGroup

	mu    sync.Mutex
	calls map[uint64]*Call

	endOnce sync.Once
	done    chan struct{}
	err     error
}

func newConn(link io.ReadWriteCloser) *conn {
	c := &conn{link: link, calls: make(map[uint64]*Call), done: make(chan struct{})}
	c.reader = bufio.NewReaderSize(activityReader{c}, 32<<10)
	c.writing = make(chan struct{}, 1)
	c.writer = bufio.NewWriterSize(link, batchSize)
	c.out.wake = make(chan struct{}, 1)
	return c
}

// activityReader reads the link and records that the peer is alive.
type activityReader struct{ *conn }

func (r activityReader) Read(p []byte) (int, error) {
	n, err := r.link.Read(p)
	r.received.Store(true)
	return n, err
}

// start runs the connection. The frames that only one side gets go to handle,
// which must not block.
func (c *conn) start(silenceLimit time.Duration, handle func(frame) error) {
	c.loops.Go(func() { c.end(c.readLoop(handle)) })
	c.loops.Go(func() { c.end(c.writeLoop()) })
	// A resumable stream judges its links itself, and is silent during an outage.
	if resume.MonitorOf(c.link) == nil {
		c.loops.Go(func() { c.end(c.pingLoop(silenceLimit)) })
	}
}

// end ends the connection and all its calls. Only the first reason is kept.
func (c *conn) end(reason error) {
	c.endOnce.Do(func() {
		c.err = c.explain(reason)
		c.mu.Lock()
		calls := c.calls
		c.calls = nil
		c.mu.Unlock()
		close(c.done)
		for _, call := range calls {
			call.finish(nil, c.err)
		}
		c.link.Close()
	})
}

func (c *conn) readLoop(handle func(frame) error) error {
	for {
		f, err := readFrame(c.reader)
		if err != nil {
			return err
		}
		switch f.Kind {
		case kindPing:
		case kindData, kindEnd, kindRefuse, kindCredit:
			// An unknown call is no error: frames can still be in flight when it ends.
			if call := c.find(f.Call); call != nil {
				err = call.streams[f.Stream].accept(f)
			}
		default:
			err = handle(f)
		}
		if err != nil {
			return err
		}
	}
}

func (c *conn) writeLoop() error {
	for {
		select {
		case <-c.out.wake:
		case <-c.done:
			return errClosed
		}
		if err := c.writeAll(); err != nil {
			return err
		}
	}
}

// writeAll writes until the outbox is empty.
func (c *conn) writeAll() error {
	c.writing <- struct{}{}
	defer func() { <-c.writing }()
	for {
		if wrote, err := c.writeBatch(); !wrote {
			return err
		}
	}
}

// writeBatch writes the frames that are next, and reports whether any went out. The caller must
// have put its token in c.writing.
func (c *conn) writeBatch() (wrote bool, err error) {
	c.batch = c.out.take(c.batch[:0])
	for _, frame := range c.batch {
		c.writer.Write(frame.Bytes) //nolint:errcheck // Flush reports it.
		frame.Release()
	}
	clear(c.batch)
	if err := c.writer.Flush(); err != nil || len(c.batch) == 0 {
		return false, err
	}
	c.sent.Store(true)
	return true, nil
}

// sendNow sends a control frame. If the link is idle it does the writing itself, which saves
// waking writeLoop, so it may block until the connection ends.
func (c *conn) sendNow(frame *buffer.Buffer) {
	select {
	case c.writing <- struct{}{}:
		defer func() { <-c.writing }()
	default:
		c.out.sendControl(frame)
		return
	}
	c.out.addControl(frame)
	if _, err := c.writeBatch(); err != nil {
		c.out.notify() // The writer keeps its error, so writeLoop meets it and ends the connection.
	}
}

func (c *conn) pingLoop(silenceLimit time.Duration) error {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	var sinceReceived, sinceSent time.Duration
	for {
		select {
		case <-ticker.C:
		case <-c.done:
			return errClosed
		}

		sinceReceived += tick
		if c.received.Swap(false) || c.linkDown() {
			sinceReceived = 0
		}
		if sinceReceived >= silenceLimit {
			return fmt.Errorf("nothing was heard for %v", silenceLimit)
		}

		sinceSent += tick
		if c.sent.Swap(false) {
			sinceSent = 0
		}
		if sinceSent >= pingAfter {
			sinceSent = 0
			c.sendControl(header{Kind: kindPing})
		}
	}
}

// linkDown reports whether the link is carried by another connection, which is being resumed.
func (c *conn) linkDown() bool {
	carried, ok := c.link.(interface{ LinkDown() bool })
	return ok && carried.LinkDown()
}

// sendControl queues a control frame, which must be small enough to encode.
func (c *conn) sendControl(h header) {
	c.out.sendControl(must(encodeFrame(h, nil)))
}

func (c *conn) find(id uint64) *Call {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.calls[id]
}

func (c *conn) forget(id uint64) *Call {
	c.mu.Lock()
	defer c.mu.Unlock()
	call := c.calls[id]
	delete(c.calls, id)
	return call
}
