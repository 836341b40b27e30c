package secrets

import (
	"bytes"
	"slices"
	"strings"

	"github.com/awf/awf/internal/text"
)

// maxHeld is how many bytes a [LineWriter] holds, besides the span of a secret, before it
// passes on a line that has not ended.
const maxHeld = 64 << 10

// LineWriter masks a stream, however it is divided into writes. It is not safe for concurrent use.
type LineWriter struct {
	// Secrets may be nil.
	Secrets *Set
	// OnLines receives the masked stream in whole lines, unless a line is very long or is the last.
	OnLines func(lines string)

	held []byte
}

// Write passes on all that later writes can no longer make part of a secret. It never fails.
func (w *LineWriter) Write(data []byte) (int, error) {
	w.held = append(w.held, data...)

	// A secret with line breaks may have begun in that many of the lines before this one.
	end := len(w.held)
	for range w.Secrets.mostLineBreaks() + 1 {
		end = bytes.LastIndexByte(w.held[:max(end, 0)], '\n')
	}
	end++
	if settled := len(w.held) - w.Secrets.Span(); settled-end > maxHeld {
		end = len(text.WholeRunes(w.held[:settled]))
	}
	if end == 0 {
		return len(data), nil
	}

	for _, place := range slices.Backward(w.Secrets.find(string(w.held))) {
		if place[0] < end && end < place[1] {
			end = place[0]
		}
	}
	w.pass(end)
	return len(data), nil
}

// Flush passes on the rest, once the stream has ended.
func (w *LineWriter) Flush() { w.pass(len(w.held)) }

func (w *LineWriter) pass(end int) {
	if end > 0 {
		w.OnLines(w.Secrets.Mask(string(w.held[:end])))
		w.held = slices.Delete(w.held, 0, end)
	}
}

func (s *Set) mostLineBreaks() (most int) {
	if s == nil {
		return 0
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	for secret := range s.patterns {
		most = max(most, strings.Count(secret, "\n"))
	}
	return most
}
