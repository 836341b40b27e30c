package grep

import (
	"bufio"
	"bytes"
	"io"

	"github.com/awf/awf/envs"
)

// searchLongLine handles a line that does not fit in the buffer, by reading it
// again where need be. It returns where the next line starts.
func (s *Searcher) searchLongLine(file io.ReaderAt, offset int64, out *collector) (next int64, err error) {
	length, hit, next, err := s.survey(file, offset)
	if err != nil {
		return 0, err
	}
	line := io.NewSectionReader(file, offset, length)
	var match *envs.Match
	if hit >= 0 {
		if match, err = s.matchLongLine(line, hit); err != nil {
			return 0, err
		}
	}
	head, _, err := readAt(line, s.buffer[:maxText+1], 0)
	if err != nil {
		return 0, err
	}
	return next, out.add(head, match)
}

// survey reads a long line once. It returns its length without the ending, where
// in it the first needle is (or -1), and the offset of the next line.
func (s *Searcher) survey(file io.ReaderAt, offset int64) (length, hit, next int64, err error) {
	hit = -1
	// Chunks overlap, so that no needle and no CRLF falls between two.
	for at := int64(0); ; at += int64(len(s.buffer) - s.pattern.longestNeedle() - 1) {
		chunk, last, err := readAt(file, s.buffer, offset+at)
		if err != nil {
			return 0, 0, 0, err
		}
		if end := bytes.IndexByte(chunk, '\n'); end >= 0 {
			chunk = chunk[:end+1]
			last = true
		}
		text := withoutEnding(chunk)
		if !last {
			text = text[:len(text)-1] // The last byte may be half of a CRLF.
		}
		if hit < 0 {
			if i := s.pattern.scan(text).next(0); i >= 0 {
				hit = at + int64(i)
			}
		}
		if last {
			return at + int64(len(text)), hit, offset + at + int64(len(chunk)), nil
		}
	}
}

func (s *Searcher) matchLongLine(line *io.SectionReader, hit int64) (*envs.Match, error) {
	start, end := hit, hit+int64(s.pattern.longestNeedle())
	if s.pattern.expression != nil {
		runes := &runeReader{Reader: bufio.NewReader(line)}
		span := s.pattern.expression.FindReaderIndex(runes)
		if span == nil || runes.err != nil {
			return nil, runes.err
		}
		start, end = int64(span[0]), int64(span[1])
	}
	from, to := around(start, end, line.Size())
	text, _, err := readAt(line, s.buffer[:to-from], from)
	return newMatch(text, from, start, line.Size()), err
}

// runeReader keeps the error that package regexp takes for the end of the text.
type runeReader struct {
	*bufio.Reader
	err error
}

func (r *runeReader) ReadRune() (rune, int, error) {
	char, size, err := r.Reader.ReadRune()
	if err != nil && err != io.EOF {
		r.err = err
	}
	return char, size, err
}
