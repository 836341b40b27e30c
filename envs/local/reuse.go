package local

import (
	"bytes"
	"context"
	"io"
	"os"
	"path"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/chunk"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/envs/internal/hostpath"
	"github.com/awf/awf/envs/internal/partial"
)

// holeSize is the size of the smallest hole on most file systems.
const holeSize = 4 << 10

// openBelow opens the regular file at entry below root, which no link can lead it out of.
// The entry "." is the file that root leads to.
func openBelow(root, entry string) (*os.File, error) {
	if entry == "." {
		file, _, err := openRegular(root, os.O_RDONLY)
		return file, err
	}
	if !hostpath.IsLocal(entry) || pathStyle.Check(entry) != nil {
		return nil, fault.New(envs.ErrInvalid, "%q is not within the tree", entry)
	}
	tree, err := os.OpenRoot(root)
	if err != nil {
		return nil, err
	}
	defer tree.Close()
	file, err := tree.OpenFile(path.Clean(entry), os.O_RDONLY|openNoWait, 0)
	if err != nil {
		return nil, err
	}
	file, _, err = keepIfRegular(file)
	return file, err
}

// cutFile answers a query about a file's pieces.
func cutFile(ctx context.Context, file *os.File, query chunk.Query) (chunk.List, error) {
	cutter := chunk.NewCutter(query.Scheme, query.Level)
	for _, span := range query.Spans {
		n, err := fault.Copy(ctx, cutter, io.NewSectionReader(file, span.Offset, span.Length))
		if err != nil {
			return chunk.List{}, err
		}
		cutter.EndSpan()
		if n < span.Length {
			break
		}
	}
	return cutter.List(), nil
}

// reuseOld copies parts of a file's old version into its partial file. If the old version has
// changed since it was cut, the partial file's sum shows that.
func reuseOld(ctx context.Context, old *os.File, reuse partial.Reuse) (err error) {
	file, _, err := openRegular(reuse.Partial, os.O_RDWR|openNoFollow)
	if err != nil {
		return err
	}
	defer closeWritten(file, &err)

	for _, move := range reuse.Moves {
		var w io.Writer = io.NewOffsetWriter(file, move.To.Offset)
		if reuse.Sparse {
			w = &holeWriter{file: file, offset: move.To.Offset}
		}
		_, err := fault.Copy(ctx, w, io.NewSectionReader(old, move.From, move.To.Length))
		if err != nil {
			return err
		}
	}
	return nil
}

// holeWriter writes to a file from an offset on, and leaves holes for zeros.
type holeWriter struct {
	file   *os.File
	offset int64
}

func (w *holeWriter) Write(data []byte) (written int, err error) {
	for written < len(data) {
		run, isZeros := w.nextRun(data[written:])
		if isZeros {
			err = clearRange(w.file, w.offset, w.offset+int64(len(run)))
		} else {
			_, err = w.file.WriteAt(run, w.offset)
		}
		if err != nil {
			return written, err
		}
		written += len(run)
		w.offset += int64(len(run))
	}
	return written, nil
}

// nextRun returns the blocks at the start of data that are all zeros, or of which none is.
func (w *holeWriter) nextRun(data []byte) (run []byte, isZeros bool) {
	end := min(len(data), int(holeSize-w.offset%holeSize))
	isZeros = isAllZeros(data[:end])
	for end < len(data) {
		next := min(len(data), end+holeSize)
		if isAllZeros(data[end:next]) != isZeros {
			break
		}
		end = next
	}
	return data[:end], isZeros
}

func isAllZeros(data []byte) bool { return bytes.Count(data, []byte{0}) == len(data) }
