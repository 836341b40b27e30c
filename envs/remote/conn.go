package remote

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/envs/internal/socket"
	"github.com/awf/awf/envs/internal/wire"
)

// A conn is a network connection that the worker holds. Its bytes travel on the Data
// stream of the call that opened it.
type conn struct {
	call        *wire.Call
	data        *wire.Pipe
	local, peer net.Addr

	// life ends with Close, or with the scope.
	life             context.Context
	end              func(error)
	reading, writing deadline
	closing          sync.Once
	reset            atomic.Bool // whether the peer gets a reset rather than a clean close
}

// openConn makes a Dial or an Accept call, and returns the connection that it opens.
func openConn[Request any](
	ctx context.Context, e *env, m wire.Method[Request, wire.None], address string, request Request,
) (envs.Conn, error) {
	x, ends, err := openSocket[wire.Ends](ctx, e, m, address, request)
	if err != nil {
		return nil, err
	}
	c := &conn{call: x.call, data: x.pipe(wire.Data), local: ends.Local.Net(), peer: ends.Remote.Net()}
	c.life, c.end = fault.WithStop(x)
	c.reading.parent = c.life
	c.writing.parent = c.life

	context.AfterFunc(c.life, func() {
		defer x.Leave()
		// A connection that ends without a Close is reset.
		c.closing.Do(func() { c.reset.Store(true) })
		if !c.reset.Load() {
			linger(x)
		}
		x.Stop(socket.ErrClosed)
		_, _ = x.reply() // There is no caller left to report a failure to.
	})
	return c, nil
}

// linger lets the worker deliver what was written before Close, even if the
// scope is closed right after.
func linger[Request, Reply any](x *exchange[Request, Reply]) {
	select {
	case <-x.call.Done():
	case <-x.Done():
		x.awaitCleanup()
	}
}

func (c *conn) Read(p []byte) (int, error) {
	ctx := c.reading.context()
	if err := socket.Interrupted(ctx); err != nil {
		return 0, c.failure("read", err)
	}
	n, err := c.data.ReadContext(ctx, p)
	return n, c.failure("read", err)
}

func (c *conn) Write(p []byte) (int, error) {
	ctx := c.writing.context()
	if err := fault.Done(ctx); err != nil {
		return 0, c.failure("write", err)
	}
	n, err := c.data.WriteContext(ctx, p)
	return n, c.failure("write", err)
}

func (c *conn) CloseWrite() error {
	if err := fault.Done(c.life); err != nil {
		return c.failure("close", err)
	}
	c.data.End()
	return nil
}

func (c *conn) Close() error {
	c.closing.Do(func() {
		// If the scope has ended, a write may have been cut short. A clean close would
		// make the peer take the part for the whole.
		if c.life.Err() != nil {
			c.reset.Store(true)
		}
		c.end(socket.ErrClosed)
		if !c.reset.Load() {
			c.data.End()
			c.data.Refuse()
			c.call.Stream(wire.Values).End()
		}
	})
	return nil
}

// SetLinger implements socket.Lingerer.
func (c *conn) SetLinger(seconds int) error {
	if c.life.Err() == nil {
		c.reset.Store(seconds == 0)
	}
	return nil
}

func (c *conn) failure(op string, err error) error {
	if err != nil && errors.Is(fault.Done(c.life), net.ErrClosed) {
		// Whatever the worker answered to Close, a call that overlaps it fails as a local one does.
		err = socket.ErrClosed
	}
	if err == io.ErrClosedPipe {
		err = fault.Done(c.life)
		if err == nil {
			err = syscall.EPIPE
		}
	}
	return socket.Failure(op, c.peer, err)
}

func (c *conn) LocalAddr() net.Addr  { return c.local }
func (c *conn) RemoteAddr() net.Addr { return c.peer }

func (c *conn) SetDeadline(t time.Time) error {
	c.reading.set(t)
	c.writing.set(t)
	return nil
}

func (c *conn) SetReadDeadline(t time.Time) error {
	c.reading.set(t)
	return nil
}

func (c *conn) SetWriteDeadline(t time.Time) error {
	c.writing.set(t)
	return nil
}
