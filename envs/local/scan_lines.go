package local

import (
	"bytes"
	"context"
	"io"
	"math"
	"os"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
)

func (e *env) ScanLines(ctx context.Context, path string, start, end int64) (found envs.LineRange, err error) {
	err = e.onContent(ctx, "scan", path, func(ctx context.Context, file *os.File, _ int64) error {
		if start < 0 || end < start {
			return fault.New(envs.ErrInvalid, "lines %d to %d are no range", start, end)
		}
		s := lineScanner{wanted: [2]int64{start, end}}
		if _, err := fault.Copy(ctx, &s, file); err != nil {
			return err
		}
		found = s.result()
		return nil
	})
	return found, err
}

// findLines locates count lines after the first skip. It stops reading soon after them, so the
// result's Lines may be too low. The file's offset stays as it is.
func findLines(ctx context.Context, file *os.File, skip, count int64) (envs.LineRange, error) {
	end := skip + min(count, math.MaxInt64-skip)
	s := lineScanner{wanted: [2]int64{skip, end}}
	chunk := make([]byte, 64<<10)
	for s.newlines < end {
		if err := fault.Done(ctx); err != nil {
			return envs.LineRange{}, err
		}
		n, err := file.ReadAt(chunk, s.size)
		if n > 0 {
			_, _ = s.Write(chunk[:n]) // It never fails.
		}
		if err == io.EOF {
			break
		}
		if err != nil {
			return envs.LineRange{}, err
		}
	}
	return s.result(), nil
}

// lineScanner finds where two lines start in what is written to it.
type lineScanner struct {
	// wanted holds the numbers of the two lines, and offsets where each starts once it is found.
	wanted, offsets [2]int64
	// size and newlines count what has been written so far.
	size, newlines int64
	// unterminated says that the last line has no newline yet.
	unterminated bool
}

func (s *lineScanner) Write(chunk []byte) (int, error) {
	count := int64(bytes.Count(chunk, []byte{'\n'}))
	for i, line := range s.wanted {
		if line > s.newlines && line <= s.newlines+count {
			at := 0
			for range line - s.newlines {
				at += bytes.IndexByte(chunk[at:], '\n') + 1
			}
			s.offsets[i] = s.size + int64(at)
		}
	}

	s.size += int64(len(chunk))
	s.newlines += count
	s.unterminated = chunk[len(chunk)-1] != '\n'
	return len(chunk), nil
}

func (s *lineScanner) result() envs.LineRange {
	for i, line := range s.wanted {
		if line > s.newlines {
			s.offsets[i] = s.size
		}
	}
	found := envs.LineRange{Lines: s.newlines, Offset: s.offsets[0], Length: s.offsets[1] - s.offsets[0]}
	if s.unterminated {
		found.Lines++
	}
	return found
}
