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

// Temporary keeps crypto/tls from giving the connection up.
func (expired) Temporary() bool { return true }

// Resolve makes the address of a Unix socket absolute.
func Resolve(s *scope.State, network, address string) string {
	if network == "unix" {
		return s.Resolve(address)
	}
	return address
}

// Failure names the error of a call on an open socket as package net does, since
// net/http and others look for that. It keeps nil and io.EOF.
func Failure(op string, addr net.Addr, err error) error {
	if err == nil || err == io.EOF {
		return err
	}
	if err = Cause(err); errors.Is(err, os.ErrDeadlineExceeded) {
		err = ErrExpired
	} else {
		err = fault.Wrap("", "", err)
	}
	return &net.OpError{Op: op, Net: addr.Network(), Addr: addr, Err: err}
}

// Cause strips the names that package net gives an error.
//
//nolint:errorlint // Only the outermost names go.
func Cause(err error) error {
	if op, ok := err.(*net.OpError); ok {
		err = op.Err
	}
	if call, ok := err.(*os.SyscallError); ok {
		err = call.Err
	}
	return err
}

// Interrupted says why a read must not go on. A lost connection is no such
// reason, because what has already arrived is still good.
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
