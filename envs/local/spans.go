package local

import (
	"context"
	"encoding/binary"
	"io"
	"os"
	"slices"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/envs/internal/partial"
)

// A span of a large file travels as a series of extents, each a big-endian [partial.Span] and
// then its bytes. What lies between them is a hole. An empty extent ends the series.

func writeExtents(ctx context.Context, w io.Writer, file *os.File, span partial.Span) error {
	_, sparse, err := versionOf(file)
	if err != nil {
		return err
	}
	// Looking for a hole in a file that has none may scan all of it.
	parts := slices.Values([]partial.Span{span})
	if sparse {
		parts = extents(file, span.Offset, span.End())
	}
	for extent := range parts {
		if err := binary.Write(w, binary.BigEndian, extent); err != nil {
			return err
		}
		if err := readSpan(ctx, w, file, extent); err != nil {
			return err
		}
	}
	return binary.Write(w, binary.BigEndian, partial.Span{Offset: span.End()})
}

// applyPatch stores the extents that r yields in the partial file at path. It writes
// nothing outside the patch's span.
func applyPatch(ctx context.Context, path string, r io.Reader, patch partial.Patch) (err error) {
	file, _, err := openRegular(path, os.O_RDWR|openNoFollow)
	if err != nil {
		return err
	}
	defer closeWritten(file, &err)

	end := patch.Span.End()
	for done := patch.Span.Offset; ; {
		var extent partial.Span
		if err := binary.Read(r, binary.BigEndian, &extent); err != nil {
			return err
		}
		if extent.Offset < done || extent.Length < 0 || extent.Length > end-extent.Offset {
			return fault.New(envs.ErrInvalid, "the source sent a part of the file that was not asked for")
		}
		// An earlier copy may have left bytes where the source now has a hole.
		if err := clearRange(file, done, extent.Offset); err != nil {
			return err
		}
		if extent.Length == 0 {
			break
		}
		_, err := fault.Copy(ctx, io.NewOffsetWriter(file, extent.Offset), io.LimitReader(r, extent.Length))
		if err != nil {
			return err
		}
		done = extent.End()
	}
	if end == patch.Size {
		return file.Truncate(end) // The file may end in a hole.
	}
	return nil
}
