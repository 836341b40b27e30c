// Package wire is the protocol between envs/remote (the client) and envs/worker.
// It carries concurrent calls on one byte stream. A call is a request, a reply and,
// between them, flow-controlled streams of bytes or typed values. A [Method] gives
// both ends the types of a call's request and reply. Neither side trusts the other.
// docs/protocol.md describes the format.
package wire

import (
	"encoding/binary"
	"fmt"
	"io"

	"github.com/fxamacker/cbor/v2"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/internal/buffer"
)

// Version must be the same at both ends. It changes whenever a request, a reply or a
// value does, because a peer must never ignore an option that it does not know.
const Version = 2

// These limits are checked before anything is allocated.
const (
	maxHeader  = 4 << 20
	maxPayload = 256 << 10
	maxCalls   = 16384
)

// prefixSize is the size of the two lengths that start a frame.
const prefixSize = 8

type frameKind uint8

const (
	kindHello   frameKind = iota + 1 // Number is the version, Name the build, Body the Info
	kindPing                         // a sign of life
	kindRequest                      // Name is the method
	kindReply                        // Body or Failure; ends the call
	kindCancel                       // asks for an early reply
	kindData                         // a packet on a stream: Body, payload or both
	kindEnd                          // the sender has finished a stream
	kindRefuse                       // the receiver wants no more of a stream
	kindCredit                       // the receiver has room for Number more bytes
	kindLink                         // Body is the status of a holder's link to the host
)

type header struct {
	Kind    frameKind       `cbor:"1,keyasint"`
	Call    uint64          `cbor:"2,keyasint,omitempty"`
	Stream  StreamID        `cbor:"3,keyasint,omitempty"`
	Number  uint32          `cbor:"4,keyasint,omitempty"`
	Name    string          `cbor:"5,keyasint,omitempty"`
	Body    cbor.RawMessage `cbor:"6,keyasint,omitempty"`
	Failure *failure        `cbor:"7,keyasint,omitempty"`
}

// A frame is a header and a payload. The payload stays outside the header because
// passing it through CBOR would copy it several times.
type frame struct {
	header
	payload *buffer.Buffer // nil if empty
}

func encodeFrame(h header, payload []byte) (*buffer.Buffer, error) {
	encoded, err := encoding.Marshal(&h)
	if err != nil {
		return nil, err
	}
	if len(encoded) > maxHeader || len(payload) > maxPayload {
		return nil, fault.New(envs.ErrTooLarge,
			"a message of %d bytes is over the protocol's limit of %d", len(encoded), maxHeader)
	}
	out := buffer.Get(prefixSize + len(encoded) + len(payload))
	binary.BigEndian.PutUint32(out.Bytes, uint32(len(encoded)))
	binary.BigEndian.PutUint32(out.Bytes[4:], uint32(len(payload)))
	copy(out.Bytes[prefixSize:], encoded)
	copy(out.Bytes[prefixSize+len(encoded):], payload)
	return out, nil
}

// readFrame reads one frame. It returns io.EOF only if r ends between frames.
func readFrame(r io.Reader) (f frame, err error) {
	var prefix [prefixSize]byte
	if _, err := io.ReadFull(r, prefix[:]); err != nil {
		return f, err
	}
	headerSize := binary.BigEndian.Uint32(prefix[:])
	payloadSize := binary.BigEndian.Uint32(prefix[4:])
	if headerSize > maxHeader || payloadSize > maxPayload {
		return f, malformed("it starts with %q, which are not lengths within the limits", prefix)
	}
	encoded, err := readExactly(r, headerSize)
	if err != nil {
		return f, err
	}
	defer encoded.Release()
	if err := lenientDecoding.Unmarshal(encoded.Bytes, &f.header); err != nil {
		return f, malformed("%s", err.Error())
	}
	if f.Stream >= streamCount {
		return f, malformed("there is no stream %d", f.Stream)
	}
	if payloadSize > 0 {
		f.payload, err = readExactly(r, payloadSize)
	}
	return f, err
}

func readExactly(r io.Reader, size uint32) (*buffer.Buffer, error) {
	b := buffer.Get(int(size))
	_, err := io.ReadFull(r, b.Bytes)
	if err == io.EOF {
		return nil, io.ErrUnexpectedEOF
	}
	if err != nil {
		return nil, err
	}
	return b, nil
}

func malformed(format string, args ...any) error {
	return fmt.Errorf("malformed frame: "+format, args...)
}
