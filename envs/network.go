package envs

import (
	"context"
	"net"
	"net/http"

	"github.com/awf/awf/envs/internal/sealed"
)

// Network is the part of an [ExecutionEnv] that uses the machine's network.
//
// A network is "tcp", "tcp4", "tcp6" or "unix". The address of a Unix socket is a
// path like any other.
type Network interface {
	// Dial connects from the machine to an address, which the machine resolves.
	// The context covers only the connecting. A name that does not resolve is
	// [ErrNotFound].
	Dial(ctx context.Context, network, address string) (Conn, error)

	// Listen opens a socket on the machine. The context covers only the opening.
	// An address in use is [ErrExists]. A Unix socket's file has the mode 0600.
	//
	// Accept returns values of type [Conn], which outlive the listener. Each
	// Accept costs a round trip, so a busy server may want several at once. When
	// Close returns, the port is free and the Unix socket is removed; a worker
	// that loses its connection does the same.
	Listen(ctx context.Context, network, address string) (net.Listener, error)

	// RoundTrip makes an environment an [http.RoundTripper]. The machine makes the
	// request, with its own resolver, certificates, and the proxy that its
	// variables name. Both bodies stream, and may have trailers. Closing the
	// response's body or cancelling the request frees the machine's connection.
	//
	// It neither asks for compression nor undoes it, leaves redirects to
	// [http.Client], and does not fill in the response's TLS field.
	RoundTrip(*http.Request) (*http.Response, error)

	sealed.Interface
}

// Conn is a connection that a machine has made or accepted.
//
// What was written before Close is still delivered. Read returns io.EOF only if
// the peer has finished sending: when the scope or the connection to the machine
// ends, Read fails with the reason, and a TCP peer is reset.
type Conn interface {
	net.Conn

	// CloseWrite gives the peer an EOF, and leaves the other direction open.
	CloseWrite() error
}
