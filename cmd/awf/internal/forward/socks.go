package forward

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
	"slices"
	"strconv"

	"github.com/awf/awf/envs"
)

// These numbers are from RFC 1928.
const (
	socksVersion = 5

	methodNoAuth       = 0
	methodUnacceptable = 0xff

	commandConnect = 1

	addressIPv4 = 1
	addressName = 3
	addressIPv6 = 4

	replySucceeded          = 0
	replyFailed             = 1
	replyHostUnreachable    = 4
	replyRefused            = 5
	replyCommandUnsupported = 7
	replyAddressUnsupported = 8
)

// readSOCKSRequest greets a SOCKS5 client and returns where it wants to connect to. It
// answers a request that cannot be served, and reads nothing past the request.
func readSOCKSRequest(client io.ReadWriter) (Endpoint, error) {
	if err := greetSOCKS(client); err != nil {
		return Endpoint{}, err
	}
	header, err := readBytes(client, 4) // the version, the command, a zero and the type of address
	if err != nil {
		return Endpoint{}, err
	}
	host, err := readSOCKSHost(client, header[3])
	if err != nil {
		return Endpoint{}, err
	}
	port, err := readBytes(client, 2)
	if err != nil {
		return Endpoint{}, err
	}

	switch {
	case header[0] != socksVersion || header[1] != commandConnect:
		replySOCKS(client, replyCommandUnsupported)
		return Endpoint{}, errors.New("only SOCKS5's CONNECT is supported")
	case host == "":
		replySOCKS(client, replyHostUnreachable)
		return Endpoint{}, errors.New("the host to connect to is empty")
	}
	address := net.JoinHostPort(host, strconv.Itoa(int(binary.BigEndian.Uint16(port))))
	return Endpoint{Network: "tcp", Address: address}, nil
}

func greetSOCKS(client io.ReadWriter) error {
	version, err := readBytes(client, 1)
	if err != nil {
		return err
	}
	if version[0] != socksVersion {
		return errors.New("a client does not speak SOCKS5; give it the proxy as socks5h://ADDRESS")
	}
	methods, err := readCounted(client)
	if err != nil {
		return err
	}
	if !slices.Contains(methods, methodNoAuth) {
		_, _ = client.Write([]byte{socksVersion, methodUnacceptable}) // The client is dropped anyway.
		return errors.New("a client insists on authentication, and the proxy has none")
	}
	_, err = client.Write([]byte{socksVersion, methodNoAuth})
	return err
}

func readSOCKSHost(client io.ReadWriter, addressType byte) (string, error) {
	switch addressType {
	case addressIPv4:
		ip, err := readBytes(client, net.IPv4len)
		return net.IP(ip).String(), err
	case addressIPv6:
		ip, err := readBytes(client, net.IPv6len)
		return net.IP(ip).String(), err
	case addressName:
		name, err := readCounted(client)
		return string(name), err
	}
	replySOCKS(client, replyAddressUnsupported)
	return "", errors.New("a client sent an unknown type of address")
}

// replySOCKS answers a request. Like ssh, it gives zeros for the address that it connects from.
func replySOCKS(client io.Writer, reply byte) {
	// If the client has gone, the next read tells.
	_, _ = client.Write([]byte{socksVersion, reply, 0, addressIPv4, 0, 0, 0, 0, 0, 0})
}

// failureReply returns the reply that stands for a failure to connect.
func failureReply(err error) byte {
	switch {
	case isRefused(err):
		return replyRefused
	case envs.KindOf(err) == envs.ErrNotFound:
		return replyHostUnreachable
	}
	return replyFailed
}

// readCounted reads a length of one byte, and then so many bytes.
func readCounted(r io.Reader) ([]byte, error) {
	length, err := readBytes(r, 1)
	if err != nil {
		return nil, err
	}
	return readBytes(r, int(length[0]))
}

func readBytes(r io.Reader, n int) ([]byte, error) {
	data := make([]byte, n)
	_, err := io.ReadFull(r, data)
	return data, err
}
