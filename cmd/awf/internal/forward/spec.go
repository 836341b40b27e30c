package forward

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
)

// Direction says which machine listens.
type Direction string

// The directions, named as ssh names them.
const (
	Local   Direction = "local"   // -L: this machine listens, and the target dials
	Remote  Direction = "remote"  // -R: the other way round
	Dynamic Direction = "dynamic" // -D: as Local, but each client names its destination
)

// Spec says where to listen, and where to connect each client to. A Dynamic one has no To.
type Spec struct {
	Direction  Direction
	Listen, To Endpoint
}

// Endpoint is a socket, as Dial and Listen name it.
type Endpoint struct{ Network, Address string }

var errForm = errors.New("want PORT or [BIND:]PORT:HOST:PORT, with a socket's path for either half, " +
	"and IPv6 addresses in brackets")

// parseSpec reads the argument of ssh's -L, -R or -D. As there, a field with a slash is
// the path of a Unix socket, and brackets or a backslash protect a colon. For -L and
// -R, a port alone leads to the same port on localhost.
func parseSpec(direction Direction, s string) (Spec, error) {
	fields, err := split(s)
	if err != nil {
		return Spec{}, err
	}

	if direction == Dynamic {
		return parseDynamic(fields)
	}
	if len(fields) == 1 && s != "" && !isPath(s) {
		fields = []string{fields[0], "localhost", fields[0]}
	}

	// The destination is the last field if that is a path, and otherwise the last two.
	cut := len(fields) - 2
	if isPath(fields[len(fields)-1]) {
		cut++
	}
	if cut < 1 || cut > 2 {
		return Spec{}, errForm
	}

	spec := Spec{Direction: direction}
	spec.Listen, err = listenEndpoint(fields[:cut])
	if err != nil {
		return Spec{}, err
	}
	spec.To, err = dialEndpoint(fields[cut:])
	return spec, err
}

func parseDynamic(fields []string) (Spec, error) {
	if len(fields) > 2 || len(fields) == 2 && isPath(fields[0]) {
		return Spec{}, errors.New("want [BIND:]PORT or a socket's path, with IPv6 addresses in brackets")
	}
	listen, err := listenEndpoint(fields)
	return Spec{Direction: Dynamic, Listen: listen}, err
}

// split cuts s at each colon that is neither escaped nor in brackets.
func split(s string) ([]string, error) {
	var fields []string
	var field []byte
	bracketed := false
	for i := 0; i < len(s); i++ {
		switch c := s[i]; {
		case c == '\\' && i+1 < len(s):
			i++
			field = append(field, s[i])
		case c == '[' && len(field) == 0 && !bracketed, c == ']' && bracketed:
			bracketed = !bracketed
		case c == ':' && !bracketed:
			fields = append(fields, string(field))
			field = nil
		default:
			field = append(field, c)
		}
	}
	if bracketed {
		return nil, errors.New("a bracket is not closed")
	}
	return append(fields, string(field)), nil
}

func isPath(field string) bool { return strings.Contains(field, "/") }

func listenEndpoint(fields []string) (Endpoint, error) {
	switch {
	case len(fields) == 1 && isPath(fields[0]):
		return Endpoint{Network: "unix", Address: fields[0]}, nil
	case len(fields) == 1:
		return tcpEndpoint("127.0.0.1", fields[0], 0)
	case fields[0] == "*":
		return tcpEndpoint("", fields[1], 0)
	}
	return tcpEndpoint(fields[0], fields[1], 0)
}

func dialEndpoint(fields []string) (Endpoint, error) {
	switch {
	case len(fields) == 1:
		return Endpoint{Network: "unix", Address: fields[0]}, nil
	case fields[0] == "":
		return Endpoint{}, errors.New("the host to connect to is empty")
	}
	return tcpEndpoint(fields[0], fields[1], 1)
}

// tcpEndpoint refuses a port below lowest. Port 0 makes sense only for listening.
func tcpEndpoint(host, port string, lowest uint64) (Endpoint, error) {
	if isPath(host) {
		return Endpoint{}, errForm
	}
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n < lowest {
		return Endpoint{}, fmt.Errorf("%q is not a port from %d to 65535", port, lowest)
	}
	network := "tcp"
	// Plain "tcp" would take 0.0.0.0 for every address of IPv6 too.
	if ip, _ := netip.ParseAddr(host); ip.Is4() {
		network = "tcp4"
	}
	return Endpoint{Network: network, Address: net.JoinHostPort(host, port)}, nil
}
