// Package grep finds the lines of a file that match a pattern, in memory that
// depends on neither the size of the file nor that of a line.
//
// A needle is a literal text that a match must contain. The search looks for needles
// first, which is fast, and runs the regular expression only on the lines that have one.
package grep

import (
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
)

const (
	chunkSize = 256 << 10
	// maxPattern leaves most of a chunk new when chunks overlap by a needle.
	maxPattern = chunkSize / 4
	// maxContext and maxText keep a match well within one frame of the protocol.
	maxContext = 100
	maxText    = 1000
	// sniffSize is how far to look for a NUL, which marks a binary file. It is git's figure.
	sniffSize = 8000
)

var (
	newline       = []byte("\n")
	byteOrderMark = []byte("\ufeff")
)

// errEnough ends the search of a file at its first match.
var errEnough = errors.New("one match is enough")

// Searcher searches one file at a time.
type Searcher struct {
	pattern          *pattern
	context          int
	firstOnly, count bool
	buffer           []byte
}

// New returns a Searcher. It ignores the options that choose files, and the limit.
func New(opts envs.GrepOptions) (*Searcher, error) {
	if opts.Context < 0 || opts.Context > maxContext {
		return nil, fault.New(envs.ErrInvalid, "the context must be from 0 to %d lines", maxContext)
	}
	p, err := compile(opts)
	if err != nil {
		return nil, err
	}
	return &Searcher{pattern: p, context: opts.Context, firstOnly: opts.FirstOnly, count: opts.Count}, nil
}

// Search calls found for each match that the options ask for, unless the file is binary. It
// leaves Match.Path empty, and returns an error from found as it is.
func (s *Searcher) Search(ctx context.Context, file io.ReaderAt, found func(envs.Match) error) error {
	if !s.firstOnly && !s.count {
		return s.searchAll(ctx, file, found)
	}
	var first envs.Match
	err := s.searchAll(ctx, file, func(match envs.Match) error {
		if first.Line == 0 {
			first = match
		}
		if !s.count {
			return errEnough
		}
		first.Count++
		return nil
	})
	if err != nil && err != errEnough {
		return err
	}
	if first.Line == 0 {
		return nil
	}
	return found(first)
}

// searchAll calls found for each matching line.
func (s *Searcher) searchAll(ctx context.Context, file io.ReaderAt, found func(envs.Match) error) error {
	if s.buffer == nil {
		s.buffer = make([]byte, chunkSize)
	}
	file = cancellable{ctx: ctx, file: file}
	out := &collector{context: s.context, deliver: found}
	for offset := int64(0); ; {
		chunk, last, err := readAt(file, s.buffer, offset)
		if err != nil {
			return err
		}
		if offset == 0 {
			if bytes.IndexByte(chunk[:min(len(chunk), sniffSize)], 0) >= 0 {
				return nil
			}
			if bytes.HasPrefix(chunk, byteOrderMark) {
				offset = int64(len(byteOrderMark))
				chunk = chunk[len(byteOrderMark):]
			}
		}
		whole := bytes.LastIndexByte(chunk, '\n') + 1 // the length of the complete lines
		switch {
		case last:
			if err := s.searchLines(chunk, out); err != nil {
				return err
			}
			return out.flush()
		case whole > 0:
			err = s.searchLines(chunk[:whole], out)
			offset += int64(whole)
		default:
			offset, err = s.searchLongLine(file, offset, out)
		}
		if err != nil {
			return err
		}
	}
}

// searchLines looks at a line only if it holds a needle or is context.
func (s *Searcher) searchLines(chunk []byte, out *collector) error {
	needles := s.pattern.scan(chunk)
	for at := 0; at < len(chunk); {
		if !out.wantsContext() {
			candidate := len(chunk)
			if hit := needles.next(at); hit >= 0 {
				candidate = at + bytes.LastIndexByte(chunk[at:hit], '\n') + 1
			}
			resume := at + startOfLastLines(chunk[at:candidate], s.context)
			out.line += int64(bytes.Count(chunk[at:resume], newline))
			for line := range bytes.Lines(chunk[resume:candidate]) {
				out.remember(withoutEnding(line))
			}
			at = candidate
			if at == len(chunk) {
				break
			}
		}
		line := chunk[at:]
		if end := bytes.IndexByte(line, '\n'); end >= 0 {
			line = line[:end+1]
		}
		at += len(line)
		line = withoutEnding(line)
		var match *envs.Match
		if start, end, ok := s.pattern.find(line); ok {
			from, to := around(int64(start), int64(end), int64(len(line)))
			match = newMatch(line[from:to], from, int64(start), int64(len(line)))
		}
		if err := out.add(line, match); err != nil {
			return err
		}
	}
	return nil
}

// startOfLastLines returns where the last n lines of text start.
func startOfLastLines(text []byte, n int) int {
	start := len(text)
	for ; n > 0 && start > 0; n-- {
		start = bytes.LastIndexByte(text[:start-1], '\n') + 1
	}
	return start
}

func withoutEnding(line []byte) []byte {
	if line, ended := bytes.CutSuffix(line, newline); ended {
		return bytes.TrimSuffix(line, []byte("\r"))
	}
	return line
}

// readAt fills as much of buffer as it can, and says whether the file ends there.
func readAt(file io.ReaderAt, buffer []byte, offset int64) (data []byte, last bool, err error) {
	n, err := file.ReadAt(buffer, offset)
	if err == io.EOF {
		return buffer[:n], true, nil
	}
	return buffer[:n], false, err
}

type cancellable struct {
	ctx  context.Context
	file io.ReaderAt
}

func (c cancellable) ReadAt(p []byte, offset int64) (int, error) {
	if err := fault.Done(c.ctx); err != nil {
		return 0, err
	}
	return c.file.ReadAt(p, offset)
}
