package local

import (
	"context"
	"errors"
	"io"
	"iter"
	"os"
	"syscall"

	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/envs/internal/partial"
	"github.com/awf/awf/internal/buffer"
)

// extents yields the parts of a file, between two offsets, that are no holes. Where the
// file system cannot tell, that is all of it. It moves the file's position.
func extents(file *os.File, from, to int64) iter.Seq[partial.Span] {
	return func(yield func(partial.Span) bool) {
		for from < to {
			start, err := seekData(file, from)
			if errors.Is(err, syscall.ENXIO) {
				return
			}
			if err != nil || start < from {
				start = from
			}
			if start >= to {
				return
			}
			end, err := seekHole(file, start)
			if err != nil || end <= start || end > to {
				end = to
			}
			if !yield(partial.Span{Offset: start, Length: end - start}) {
				return
			}
			from = end
		}
	}
}

// copySparse gives dst the bytes that src has between two offsets, and writes nothing for holes
// unless dst has other bytes there. A hole at the end does not make dst longer.
func copySparse(dst, src *os.File, from, to int64) error {
	for extent := range extents(src, from, to) {
		if err := clearRange(dst, from, extent.Offset); err != nil {
			return err
		}
		data := io.NewSectionReader(src, extent.Offset, extent.Length)
		_, err := io.Copy(io.NewOffsetWriter(dst, extent.Offset), data)
		if err != nil {
			return err
		}
		from = extent.End()
	}
	return clearRange(dst, from, to)
}

// clearRange makes what a file holds between two offsets read as zeros, without filling its holes.
func clearRange(file *os.File, from, to int64) error {
	if from >= to {
		return nil
	}
	chunk := buffer.Get(buffer.Chunk)
	defer chunk.Release()
	for extent := range extents(file, from, to) {
		for offset := extent.Offset; offset < extent.End(); offset += buffer.Chunk {
			data := chunk.Bytes[:min(extent.End()-offset, buffer.Chunk)]
			n, err := file.ReadAt(data, offset)
			if err == nil || err == io.EOF {
				data = data[:n]
				if isAllZeros(data) {
					continue
				}
			}
			// This is also reached for a file that may be written but not read.
			clear(data)
			if _, err := file.WriteAt(data, offset); err != nil {
				return err
			}
		}
	}
	return nil
}

// readSpan copies a span of a source file to w. It fails if the file has become too short.
func readSpan(ctx context.Context, w io.Writer, file *os.File, span partial.Span) error {
	n, err := fault.Copy(ctx, w, io.NewSectionReader(file, span.Offset, span.Length))
	if err == nil && n < span.Length {
		return errSourceChanged
	}
	return err
}

// endsInHole reports whether the last of a file's size bytes lies in a hole.
func endsInHole(file *os.File, size int64) bool {
	_, err := seekData(file, size-1)
	return size > 0 && errors.Is(err, syscall.ENXIO)
}

// hasHole reports whether a file has a hole in its first size bytes. It rewinds the file.
func hasHole(file *os.File, size int64) bool {
	hole, err := seekHole(file, 0)
	if err != nil {
		return false
	}
	// Some files of /proc answer every seek with 0, so a hole there must prove itself.
	data, err := seekData(file, hole)
	_, _ = file.Seek(0, io.SeekStart)
	return hole < size && (errors.Is(err, syscall.ENXIO) || data > hole)
}
