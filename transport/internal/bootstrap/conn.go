package bootstrap

import (
	"bufio"
	"io"
	"sync"
	"time"

	"github.com/awf/awf/internal/text"
)

const (
	tailSize = 4 << 10
	// stderrGrace is how long to wait for the rest of stderr once stdout has ended.
	stderrGrace = 250 * time.Millisecond
)

// Conn is the standard input and output of a running worker.
type Conn struct {
	process Process
	stdout  *bufio.Reader
	stderr  tailBuffer
	drained chan struct{}
	close   func() error
	windows bool
}

// newConn drains the process's stderr from the start: SSH gives both outputs one
// window, so unread stderr would stall stdout.
func newConn(p Process) *Conn {
	c := &Conn{process: p, stdout: bufio.NewReader(p), drained: make(chan struct{})}
	go func() {
		defer close(c.drained)
		_, _ = io.Copy(&c.stderr, p.Stderr())
	}()
	c.close = sync.OnceValue(func() error {
		err := p.Close()
		<-c.drained
		return err
	})
	return c
}

func (c *Conn) Read(p []byte) (int, error) {
	n, err := c.stdout.Read(p)
	if err != nil {
		c.awaitStderr()
	}
	return n, err
}

func (c *Conn) Write(p []byte) (int, error) { return c.process.Write(p) }

// Close ends the stream at once, and interrupts Read and Write.
func (c *Conn) Close() error { return c.close() }

// Abandon is as in [Process].
func (c *Conn) Abandon() { c.process.Abandon() }

// OnWindows reports whether the host runs Windows, where the worker serves in the plain
// way whatever [Options.Args] says.
func (c *Conn) OnWindows() bool { return c.windows }

// Diagnostics returns the last 4 KiB of the worker's stderr, unescaped.
func (c *Conn) Diagnostics() string { return c.stderr.String() }

func (c *Conn) awaitStderr() {
	select {
	case <-c.drained:
	case <-time.After(stderrGrace):
	}
}

// tailBuffer keeps the end of what is written to it.
type tailBuffer struct {
	mu   sync.Mutex
	data []byte
}

func (t *tailBuffer) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.data = text.Tail(append(t.data, p...), tailSize, 0)
	return len(p), nil
}

func (t *tailBuffer) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.data)
}
