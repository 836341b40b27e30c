package wire

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/awf/awf/envs/internal/buffer"
)

const (
	// pingAfter is how long a side stays quiet. Both ping, and neither answers: a
	// ping could wait behind an upload for longer than any limit.
	pingAfter = 15 * time.Second
	// clientPatience and workerPatience are how much silence each side bears. The
	// worker's is longer, so that a suspended client keeps its commands.
	clientPatience = 45 * time.Second
	workerPatience = 10 * time.Minute
	// tick is the unit in which silence is counted. Counting, rather than reading
	// a clock, keeps a process that was suspended from blaming its peer.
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

	heard, spoke atomic.Bool // since the last tick
	loops        sync.WaitGroup

	mu    sync.Mutex
	calls map[uint64]*Call

	endOnce sync.Once
	done    chan struct{}
	err     error
}

func newConn(link io.ReadWriteCloser) *conn {
	c := &conn{link: link, calls: make(map[uint64]*Call), done: make(chan struct{})}
	c.reader = bufio.NewReaderSize(listener{c}, 32<<10)
	c.out.wake = make(chan struct{}, 1)
	return c
}

// listener reads the link and notes each sign of life.
type listener struct{ *conn }

func (l listener) Read(p []byte) (int, error) {
	n, err := l.link.Read(p)
	l.heard.Store(true)
	return n, err
}

// start runs the connection. The frames that only one side gets go to handle,
// which must not block.
func (c *conn) start(patience time.Duration, handle func(frame) error) {
	c.loops.Go(func() { c.end(c.readLoop(handle)) })
	c.loops.Go(func() { c.end(c.writeLoop()) })
	c.loops.Go(func() { c.end(c.pingLoop(patience)) })
}

// end ends the connection and all its calls. The first reason counts.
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
			// Frames for a call that has just ended are still in flight.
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
	w := bufio.NewWriterSize(c.link, batchSize)
	var frames []*buffer.Buffer
	for {
		if frames = c.out.take(frames[:0]); len(frames) == 0 {
			select {
			case <-c.out.wake:
				continue
			case <-c.done:
				return errClosed
			}
		}
		for _, frame := range frames {
			w.Write(frame.Bytes) //nolint:errcheck // Flush reports it.
			frame.Release()
		}
		clear(frames)
		if err := w.Flush(); err != nil {
			return err
		}
		c.spoke.Store(true)
	}
}

func (c *conn) pingLoop(patience time.Duration) error {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	var silence, quiet time.Duration
	for {
		select {
		case <-ticker.C:
		case <-c.done:
			return errClosed
		}
		if silence += tick; c.heard.Swap(false) {
			silence = 0
		} else if silence >= patience {
			return fmt.Errorf("nothing was heard for %v", patience)
		}
		if quiet += tick; c.spoke.Swap(false) {
			quiet = 0
		} else if quiet >= pingAfter {
			quiet = 0
			c.post(header{Kind: kindPing})
		}
	}
}

// post queues a control frame that is too small to fail to encode.
func (c *conn) post(h header) { c.out.post(must(encodeFrame(h, nil))) }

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
