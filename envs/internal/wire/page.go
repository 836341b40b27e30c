package wire

import (
	"context"
	"sync"

	"github.com/fxamacker/cbor/v2"
	"github.com/klauspost/compress/zstd"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
)

// A page between these sizes travels compressed, as the payload of an empty page. A long list is
// often the first thing to cross a connection, and in slow start each doubling costs a round trip.
const (
	minCompressedPage = 8 << 10
	maxCompressedPage = maxPayload / 2
)

var (
	pageEncoder = sync.OnceValue(func() *zstd.Encoder {
		return must(zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
			zstd.WithWindowSize(maxCompressedPage), zstd.WithEncoderCRC(false)))
	})
	pageDecoder = sync.OnceValue(func() *zstd.Decoder {
		return must(zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxPayload)))
	})
)

// sendPage sends encoded items as one packet.
func sendPage(ctx context.Context, s *Stream, items []cbor.RawMessage) error {
	page, err := encoding.Marshal(items)
	if err != nil {
		return err
	}
	if len(page) < minCompressedPage || len(page) > maxCompressedPage {
		return s.send(ctx, page, nil)
	}
	return Send(ctx, s, []None{}, pageEncoder().EncodeAll(page, nil))
}

// decodePage returns the items of a packet from sendPage.
func decodePage[T any](packet Packet) ([]T, error) {
	if len(packet.Payload()) == 0 {
		return decode[[]T](packet.body)
	}
	page, err := pageDecoder().DecodeAll(packet.Payload(), nil)
	if err != nil {
		return nil, fault.New(envs.ErrInvalid, "unreadable message: %s", err.Error())
	}
	return decode[[]T](page)
}
