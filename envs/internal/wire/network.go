package wire

import (
	"net"
	"net/http"
	"net/netip"
)

// The methods on the network.
var (
	// Dial and Accept open a connection, whose first event holds its Ends. Its
	// bytes go on Data, and the end of that stream is a half-close. The client
	// closes it by ending Events too, and resets it by cancelling.
	Dial   = Method[Addr, None]{Name: "dial", Settles: true}
	Accept = Method[OnHandle[None], None]{Name: "accept", Settles: true}
	// Listen opens a handle, whose first event holds its Addr.
	Listen = Method[Addr, None]{Name: "listen", Settles: true}
	// Fetch has both bodies on Data. A request that declares trailers sends them
	// as an event before its body ends. The worker sends a FetchResponse as an
	// event, and replies with the response's trailers.
	Fetch = Method[FetchRequest, http.Header]{Name: "fetch"}
)

// Addr is the address of a socket.
type Addr struct{ Network, Address string }

// AddrOf returns addr as it travels.
func AddrOf(addr net.Addr) Addr { return Addr{addr.Network(), addr.String()} }

// Net undoes AddrOf. It looks no name up.
func (a Addr) Net() net.Addr {
	if a.Network == "unix" {
		return &net.UnixAddr{Net: a.Network, Name: a.Address}
	}
	parsed, _ := netip.ParseAddrPort(a.Address) // An address is only for show.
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
