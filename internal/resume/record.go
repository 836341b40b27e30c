// Package resume is a byte stream that outlives the links that carry it. It sits below
// the protocol at both ends, so no call knows of it.
//
// A link is one connection between the [Client] and the worker's [Server], such as an
// SSH session. Each end keeps what it has written until the other acknowledges it. When
// a link is lost the client makes a new one, and both ends send again what is missing,
// so every byte arrives exactly once. docs/protocol.md describes the format.
package resume

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/awf/awf/internal/buffer"
)

// These are the worker's commands. The last two take the path of a worker's socket.
const (
	// ServeCommand starts a worker on a resumable stream.
	ServeCommand = "serve-resumable"
	// AttachCommand makes its standard input and output a new link to that worker.
	AttachCommand = "attach"
	// GoodbyeCommand ends that worker, and exits once the worker's commands have stopped.
	GoodbyeCommand = "goodbye"
)

type kind uint8

const (
	kindData  kind = iota + 1 // the payload belongs at the offset
	kindBeat                  // a sign of life, and an acknowledgement
	kindHello                 // the worker's first record on each link; the payload is its address
	kindUse                   // the client's first; the offset is the link's epoch, the payload the terms
	kindBye                   // the stream is over
	kindGone                  // in place of a hello: no such worker is on the host that the payload names
)

const (
	headerSize = 1 + 4 + 8 + 8
	maxPayload = 128<<10 - headerSize
	// maxControlPayload limits the payload of every kind but data.
	maxControlPayload = 4 << 10
)

// errMalformed marks what no correct peer sends. Unlike a failure of a link, it ends the stream.
var errMalformed = errors.New("a malformed record")

func malformed(format string, args ...any) error {
	return fmt.Errorf("%w: %s", errMalformed, fmt.Sprintf(format, args...))
}

// header is the start of a record.
type header struct {
	kind   kind
	offset uint64
	// ack is how many bytes of the stream the sender has received.
	ack uint64
}

// A record is the unit that is sent on a link. Its receiver releases the payload.
type record struct {
	header
	payload *buffer.Buffer
}

// encode returns the record that has this header. The caller releases it.
func (h header) encode(payload []byte) *buffer.Buffer {
	b := buffer.Get(headerSize + len(payload))
	b.Bytes[0] = byte(h.kind)
	binary.BigEndian.PutUint32(b.Bytes[1:], uint32(len(payload)))
	binary.BigEndian.PutUint64(b.Bytes[5:], h.offset)
	binary.BigEndian.PutUint64(b.Bytes[13:], h.ack)
	copy(b.Bytes[headerSize:], payload)
	return b
}

// readRecord reads one whole record. It checks the length before it allocates anything.
func readRecord(r io.Reader) (record, error) {
	var raw [headerSize]byte
	if _, err := io.ReadFull(r, raw[:]); err != nil {
		return record{}, err
	}
	h := header{kind: kind(raw[0]), offset: binary.BigEndian.Uint64(raw[5:]), ack: binary.BigEndian.Uint64(raw[13:])}
	length := binary.BigEndian.Uint32(raw[1:])
	switch {
	case h.kind < kindData || h.kind > kindGone:
		return record{}, malformed("there is no kind %d", h.kind)
	case length > maxPayload, h.kind != kindData && length > maxControlPayload:
		return record{}, malformed("a payload of %d bytes is too long", length)
	}

	payload := buffer.Get(int(length))
	if _, err := io.ReadFull(r, payload.Bytes); err != nil {
		payload.Release()
		return record{}, err
	}
	return record{header: h, payload: payload}, nil
}

// Address says where a worker waits for new links.
type Address struct {
	// Host is the name that the worker's machine gives itself.
	Host string
	// Socket is the path of the worker's socket. It is empty if the worker could make none.
	Socket string
}

func (a Address) encode() []byte { return []byte(a.Host + "\x00" + a.Socket) }

func decodeAddress(payload []byte) Address {
	host, socket, _ := strings.Cut(string(payload), "\x00")
	return Address{Host: host, Socket: socket}
}

// terms say how long the worker is to wait for its client.
type terms struct {
	// wait starts at the last sign of life.
	wait time.Duration
	// waitAfterHangUp replaces wait if the link ends while the client is being heard.
	waitAfterHangUp time.Duration
}

func (t terms) encode() []byte {
	payload := binary.BigEndian.AppendUint64(nil, uint64(t.wait))
	return binary.BigEndian.AppendUint64(payload, uint64(t.waitAfterHangUp))
}

func decodeTerms(payload []byte) (terms, error) {
	if len(payload) != 16 {
		return terms{}, malformed("the terms have %d bytes", len(payload))
	}
	return terms{
		wait:            time.Duration(binary.BigEndian.Uint64(payload)),
		waitAfterHangUp: time.Duration(binary.BigEndian.Uint64(payload[8:])),
	}, nil
}

// SayGone tells a client, on a new link, that the worker it wants is not on this host.
func SayGone(link io.Writer, host string) error {
	gone := header{kind: kindGone}.encode(Address{Host: host}.encode())
	defer gone.Release()
	_, err := link.Write(gone.Bytes)
	return err
}
