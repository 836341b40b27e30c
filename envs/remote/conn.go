package remote

import (
	"context"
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

type conn struct {
	call        *wire.Call
	data        *wire.Pipe
	local, peer net.Addr

	// life ends with Close, or with the scope.
	life             context.Context
	end              func(error)
	reading, writing deadline
	closing          sync.Once
	reset            atomic.Bool
}

func openConn[Request any](ctx context.Context, e *env, m wire.Method[Request, wire.None], address string, request Request) (envs.Conn, error) {
	x, ends, err := openSocket[wire.Ends](ctx, e, m, address, request)
	if err != nil {
		return nil, err
	}
	c := &conn{call: x.call, data: x.pipe(wire.Data), local: ends.Local.Net(), peer: ends.Remote.Net()}
	c.life, c.end = fault.WithStop(x)
	c.reading.parent, c.writing.parent = c.life, c.life
	context.AfterFunc(c.life, func() {
		defer x.Leave()
		c.closing.Do(func() { c.reset.Store(true) })
		if !c.reset.Load() {
			c.linger(x)
		}
		x.Stop(socket.ErrClosed)
		_, _ = x.reply() // Nobody is left to hear it.
	})
	return c, nil
}

// linger lets the worker deliver what was written before Close, even if the
// scope is closed right after.
func (c *conn) linger(visit context.Context) {
	select {
	case <-c.call.Done():
	case <-visit.Done():
		select {
		case <-c.call.Done():
		case <-time.After(settleLimit):
		}
	}
}

func (c *conn) Read(p []byte) (n int, err error) {
	ctx := c.reading.context()
	if err = socket.Interrupted(ctx); err == nil {
		n, err = c.data.ReadContext(ctx, p)
	}
	return n, c.failure("read", err)
}

func (c *conn) Write(p []byte) (n int, err error) {
	ctx := c.writing.context()
	if err = fault.Done(ctx); err == nil {
		n, err = c.data.WriteContext(ctx, p)
	}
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
		// Half of what a scope's end cut short must not be sent as the whole.
		if c.life.Err() != nil {
			c.reset.Store(true)
		}
		c.end(socket.ErrClosed)
		if !c.reset.Load() {
			c.data.End()
			c.data.Refuse()
			c.call.Stream(wire.Events).End()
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
	if err == io.ErrClosedPipe {
		if err = fault.Done(c.life); err == nil {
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
