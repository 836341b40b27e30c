package local

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"io"
	"os"
	"slices"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/envs/internal/partial"
)

// A span of a large file travels as a series of extents, each a big-endian [partial.Span] and
// then its bytes. What lies between them is a hole. An empty extent ends the series.

// answerQuery writes what a query asks about the source file at path.
func answerQuery(ctx context.Context, path string, w io.Writer, query partial.Query) error {
	file, stat, err := openRegular(path, os.O_RDONLY)
	if err != nil {
		return err
	}
	defer file.Close()

	if query.Since == nil {
		return describeSource(w, file, stat.Mode())
	}
	now, err := versionSince(file, *query.Since)
	if err != nil {
		return err
	}
	now.Sample, err = sampleOf(file, query.Since.Size)
	if err != nil {
		return err
	}
	if now.Sample != query.Since.Sample {
		return errSourceChanged
	}
	if query.Span.Length == 0 {
		return json.NewEncoder(w).Encode(now)
	}
	return writeExtents(ctx, w, file, query.Span)
}

func describeSource(w io.Writer, file *os.File, mode os.FileMode) error {
	version, _, err := versionOf(file)
	if err != nil {
		return err
	}
	version.Mode = mode
	version.Sample, err = sampleOf(file, version.Size)
	if err != nil {
		return err
	}
	return json.NewEncoder(w).Encode(version)
}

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
