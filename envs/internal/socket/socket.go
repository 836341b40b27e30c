// Package socket is what local and remote sockets share, so that they take the
// same addresses and fail in the same way.
package socket

import (
	"context"
	"errors"
	"io"
	"net"
	"os"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/envs/internal/scope"
)

// ErrClosed is the reason for ending a socket that its user has closed.
var ErrClosed error = &envs.Error{Kind: envs.ErrAborted, Err: net.ErrClosed}

// ErrExpired is the failure of a call that ran into a socket's deadline.
var ErrExpired error = expired{}

type expired struct{}

func (expired) Error() string   { return os.ErrDeadlineExceeded.Error() }
func (expired) Unwrap() []error { return []error{envs.ErrTimeout, os.ErrDeadlineExceeded} }
func (expired) Timeout() bool   { return true }

// Temporary returns true because crypto/tls abandons a connection after any other error.
func (expired) Temporary() bool { return true }

// Resolve makes the address of a Unix socket absolute.
func Resolve(s *scope.State, network, address string) string {
	if network == "unix" {
		return s.Resolve(address)
	}
	return address
}

// Failure returns the error of a call on an open socket as a *net.OpError, since
// net/http and others look for one. It returns nil and io.EOF as they are.
func Failure(op string, addr net.Addr, err error) error {
	if err == nil || err == io.EOF {
		return err
	}
	err = Cause(err)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = ErrExpired
	} else {
		err = fault.Wrap("", "", err)
	}
	return &net.OpError{Op: op, Net: addr.Network(), Addr: addr, Err: err}
}

// Cause removes the *net.OpError and *os.SyscallError that package net puts around err.
//
//nolint:errorlint // Only the outermost wrappers are removed.
func Cause(err error) error {
	if op, ok := err.(*net.OpError); ok {
		err = op.Err
	}
	if call, ok := err.(*os.SyscallError); ok {
		err = call.Err
	}
	return err
}

// Interrupted is fault.Done for a read. It returns nil for a lost connection, because
// the bytes that have already arrived can still be read.
func Interrupted(ctx context.Context) error {
	if err := fault.Done(ctx); envs.KindOf(err) != envs.ErrConnectionLost {
		return err
	}
	return nil
}

// Lingerer is a connection that, like a net.TCPConn, is reset by a Close after
// SetLinger(0).
type Lingerer interface{ SetLinger(seconds int) error }

// Reset closes conn so that, if it is TCP, its peer cannot take that for an EOF.
func Reset(conn net.Conn) {
	if l, ok := conn.(Lingerer); ok {
		_ = l.SetLinger(0) // fails only if conn is closed already
	}
	conn.Close()
}
