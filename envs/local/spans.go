package local

import (
	"context"
	"encoding/binary"
	"io"
	"os"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/envs/internal/partial"
	"github.com/awf/awf/internal/buffer"
)

// A span of a file travels as a series of extents, each a big-endian extentHeader and then its
// bytes. What lies between them is a hole. An empty extent ends the series.
type extentHeader struct {
	partial.Span
	// Packed is the number of bytes that follow if they are compressed, and otherwise zero.
	Packed int64
}

// maxPackedExtent is the most content that a compressed extent holds.
const maxPackedExtent = 128 << 10

var errNotAskedFor = fault.New(envs.ErrInvalid, "the source sent a part of the file that was not asked for")

// All files share one encoder and one decoder, since a hundred may be under way.
var (
	extentEncoder = sync.OnceValues(func() (*zstd.Encoder, error) {
		return zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderCRC(false),
			zstd.WithWindowSize(maxPackedExtent), zstd.WithEncoderConcurrency(2))
	})
	extentDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
		return zstd.NewReader(nil, zstd.WithDecoderMaxMemory(maxPackedExtent), zstd.WithDecoderConcurrency(2))
	})
)

func writeSpans(ctx context.Context, w io.Writer, file *os.File, query partial.Query) error {
	_, sparse, err := versionOf(file)
	if err != nil {
		return err
	}
	writeExtent := writePlainExtent
	if query.Compress {
		writeExtent = writePackedExtents
	}
	for _, span := range query.Spans {
		// Looking for a hole in a file that has none may scan all of it.
		parts := slices.Values([]partial.Span{span})
		if sparse {
			parts = extents(file, span.Offset, span.End())
		}
		for extent := range parts {
			if err := writeExtent(ctx, w, file, extent); err != nil {
				return err
			}
		}
		end := extentHeader{Span: partial.Span{Offset: span.End()}}
		if err := binary.Write(w, binary.BigEndian, end); err != nil {
			return err
		}
	}
	return nil
}

func writePlainExtent(ctx context.Context, w io.Writer, file *os.File, extent partial.Span) error {
	if err := binary.Write(w, binary.BigEndian, extentHeader{Span: extent}); err != nil {
		return err
	}
	return readSpan(ctx, w, file, extent)
}

// writePackedExtents writes an extent as short ones, each compressed if that makes it shorter.
func writePackedExtents(ctx context.Context, w io.Writer, file *os.File, extent partial.Span) error {
	encoder, err := extentEncoder()
	if err != nil {
		return err
	}
	plain := buffer.Get(int(min(extent.Length, maxPackedExtent)))
	defer plain.Release()
	var packed []byte
	for offset := extent.Offset; offset < extent.End(); offset += maxPackedExtent {
		if ctx.Err() != nil {
			return fault.Done(ctx)
		}
		header := extentHeader{Span: partial.Span{Offset: offset, Length: min(extent.End()-offset, maxPackedExtent)}}
		content := plain.Bytes[:header.Length]
		_, err := file.ReadAt(content, offset)
		if err == io.EOF {
			return errSourceChanged
		}
		if err != nil {
			return err
		}
		packed = encoder.EncodeAll(content, packed[:0])
		if len(packed) < len(content) {
			header.Packed = int64(len(packed))
			content = packed
		}
		if err := binary.Write(w, binary.BigEndian, header); err != nil {
			return err
		}
		if _, err := w.Write(content); err != nil {
			return err
		}
	}
	return nil
}

// storeSpans stores the extents that r yields in the partial file at path. It writes
// nothing outside spans.
func storeSpans(ctx context.Context, path string, r io.Reader, spans []partial.Span) (err error) {
	file, _, err := openRegular(path, os.O_RDWR|openNoFollow)
	if err != nil {
		return err
	}
	defer closeWritten(file, &err)
	for _, span := range spans {
		if err := storeSpan(ctx, file, r, span); err != nil {
			return err
		}
	}
	return nil
}

func storeSpan(ctx context.Context, file *os.File, r io.Reader, span partial.Span) error {
	for done := span.Offset; ; {
		var extent extentHeader
		if err := binary.Read(r, binary.BigEndian, &extent); err != nil {
			return err
		}
		if extent.Offset < done || extent.Length < 0 || extent.Length > span.End()-extent.Offset {
			return errNotAskedFor
		}
		// An earlier copy may have left bytes where the source now has a hole.
		if err := clearRange(file, done, extent.Offset); err != nil {
			return err
		}
		if extent.Length == 0 {
			return nil
		}
		if err := storeExtent(ctx, file, r, extent); err != nil {
			return err
		}
		done = extent.End()
	}
}

func storeExtent(ctx context.Context, file *os.File, r io.Reader, extent extentHeader) error {
	if extent.Packed == 0 {
		_, err := fault.Copy(ctx, io.NewOffsetWriter(file, extent.Offset), io.LimitReader(r, extent.Length))
		return err
	}
	if extent.Packed < 0 || extent.Packed >= extent.Length || extent.Length > maxPackedExtent {
		return errNotAskedFor
	}
	packed := buffer.Get(int(extent.Packed))
	defer packed.Release()
	if _, err := io.ReadFull(r, packed.Bytes[:extent.Packed]); err != nil {
		return err
	}
	decoder, err := extentDecoder()
	if err != nil {
		return err
	}
	plain := buffer.Get(maxPackedExtent)
	defer plain.Release()
	content, err := decoder.DecodeAll(packed.Bytes[:extent.Packed], plain.Bytes[:0])
	if err != nil || int64(len(content)) != extent.Length {
		return errNotAskedFor
	}
	_, err = file.WriteAt(content, extent.Offset)
	return err
}
