package local

import (
	"context"
	"errors"
	"net"
	"strings"
	"sync"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/envs/internal/scope"
	"github.com/awf/awf/envs/internal/socket"
)

func (e *env) Dial(ctx context.Context, network, address string) (envs.Conn, error) {
	raw, err := e.connect(ctx, network, address)
	if err != nil {
		return nil, err
	}
	conn, err := e.bindToScope(raw, socket.Reset)
	return conn, fault.Wrap("dial", address, err)
}

func (e *env) connect(ctx context.Context, network, address string) (raw net.Conn, err error) {
	err = e.onAddress(ctx, "dial", network, address, func(ctx context.Context, address string) (err error) {
		raw, err = new(net.Dialer).DialContext(ctx, network, address)
		return err
	})
	return raw, err
}

// onAddress is onPath for the address of a socket.
func (e *env) onAddress(
	ctx context.Context, opName, network, address string,
	do func(ctx context.Context, address string) error,
) error {
	address = socket.Resolve(e.State, network, address)
	op, err := e.Enter(ctx)
	if err != nil {
		return fault.Wrap(opName, address, err)
	}
	defer op.Leave()

	err = checkAddress(network, address)
	if err == nil {
		err = do(op, address)
	}
	if err != nil {
		return fault.Wrap(opName, address, doneOr(op, classify(socket.Cause(err))))
	}
	return nil
}

func checkAddress(network, address string) error {
	switch {
	case network != "tcp" && network != "tcp4" && network != "tcp6" && network != "unix":
		return fault.New(envs.ErrInvalid, "the network %q is none of tcp, tcp4, tcp6 and unix", network)
	case address == "":
		return fault.New(envs.ErrInvalid, "the address is empty")
	case strings.ContainsRune(address, 0): // The kernel would cut a path short there.
		return fault.New(envs.ErrInvalid, "the address holds a NUL")
	case network == "unix":
		return checkUnixAddress(address)
	}
	return nil
}

// classify gives kinds to the errors of package net that are no errno.
func classify(err error) error {
	if lookup, ok := errors.AsType[*net.DNSError](err); ok && lookup.IsNotFound {
		return fault.New(envs.ErrNotFound, "%s", lookup.Err)
	}
	if malformed, ok := errors.AsType[*net.AddrError](err); ok {
		return fault.New(envs.ErrInvalid, "%s", malformed.Err)
	}
	if failure, ok := errors.AsType[net.Error](err); ok && failure.Timeout() {
		return &envs.Error{Kind: envs.ErrTimeout, Err: err}
	}
	return err
}

// conn is a connection that ends with its scope.
type conn struct {
	envs.Conn
	op      scope.Operation
	closing sync.Once
}

// bindToScope wraps raw so that it ends with the scope. If the scope ends before the
// connection is closed, or has ended already, abort is called to close raw.
func (e *env) bindToScope(raw net.Conn, abort func(net.Conn)) (envs.Conn, error) {
	op, err := e.Enter(context.Background())
	if err != nil {
		abort(raw)
		return nil, err
	}
	c := &conn{Conn: raw.(envs.Conn), op: op}
	context.AfterFunc(op, func() {
		defer op.Leave()
		c.closing.Do(func() { abort(raw) })
	})
	return c, nil
}

func (c *conn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	return n, c.failure("read", err)
}

func (c *conn) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	return n, c.failure("write", err)
}

func (c *conn) CloseWrite() error { return c.failure("close", c.Conn.CloseWrite()) }

func (c *conn) Close() error {
	c.closing.Do(func() {
		c.op.Stop(socket.ErrClosed)
		c.Conn.Close()
	})
	return nil
}

// SetLinger implements socket.Lingerer.
func (c *conn) SetLinger(seconds int) error {
	if tcp, ok := c.Conn.(socket.Lingerer); ok {
		return tcp.SetLinger(seconds)
	}
	return nil
}

func (c *conn) failure(opName string, err error) error {
	if err == nil {
		return nil
	}
	return socket.Failure(opName, c.RemoteAddr(), doneOr(c.op, err))
}
