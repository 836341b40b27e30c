package wire

import (
	"net"
	"net/http"
	"net/netip"
)

// The methods on the network.
var (
	// Dial and Accept open a connection, whose first value holds its Ends. Its
	// bytes go on Data, and the end of that stream is a half-close. The client
	// closes it by ending Values too, and resets it by cancelling.
	Dial   = Method[Addr, None]{Name: "dial", NeedsCleanup: true}
	Accept = Method[OnHandle[None], None]{Name: "accept", NeedsCleanup: true}
	// Listen opens a handle, whose first value holds its Addr.
	Listen = Method[Addr, None]{Name: "listen", NeedsCleanup: true}
	// Fetch has both bodies on Data. A request that declares trailers sends them
	// as a value before its body ends. The worker sends a FetchResponse as a
	// value, and replies with the response's trailers.
	Fetch = Method[FetchRequest, http.Header]{Name: "fetch"}
)

// Addr is the address of a socket.
type Addr struct{ Network, Address string }

// AddrOf returns the form of addr that is sent on the wire.
func AddrOf(addr net.Addr) Addr { return Addr{Network: addr.Network(), Address: addr.String()} }

// Net undoes AddrOf. It does not resolve host names.
func (a Addr) Net() net.Addr {
	if a.Network == "unix" {
		return &net.UnixAddr{Net: a.Network, Name: a.Address}
	}
	parsed, _ := netip.ParseAddrPort(a.Address) // The address is only displayed, so a bad one does no harm.
	return net.TCPAddrFromAddrPort(parsed)
}

// Ends holds the addresses of a connection.
type Ends struct{ Local, Remote Addr }

// FetchRequest is the head of an http.Request.
type FetchRequest struct {
	Method, URL, Host string
	Header, Trailer   http.Header
	HasBody           bool
	ContentLength     int64
	TransferEncoding  []string
	Close             bool
}

// FetchResponse is the head of an http.Response.
type FetchResponse struct {
	Status, Proto                      string
	StatusCode, ProtoMajor, ProtoMinor int
	Header, Trailer                    http.Header
	ContentLength                      int64
	TransferEncoding                   []string
	Close                              bool
}
