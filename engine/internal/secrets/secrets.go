// Package secrets finds the secrets of a run in text, however they are quoted there.
package secrets

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

const (
	// maxSize is the most bytes that a secret may have.
	maxSize = 16 << 10
	// minLine is the length from which one line of a longer secret is a secret by itself.
	minLine = 16
	// growth is how many times longer quoting is taken to make a secret.
	growth = 8

	// Stars takes the place of a secret.
	Stars = "***"
)

// Set is a growing set of secrets. The zero value is empty, and so is a nil Set. It is
// safe for concurrent use.
type Set struct {
	mu       sync.RWMutex
	patterns map[string]pattern
	longest  int
}

// Add adds a secret. Blanks around it, such as the newline that ends a file, are no part of it.
func (s *Set) Add(secret string) error {
	if len(secret) > maxSize {
		return fmt.Errorf("a secret is at most %d KiB", maxSize>>10)
	}
	if !utf8.ValidString(secret) {
		return errors.New("a secret must be text in UTF-8")
	}

	parts := []string{strings.TrimSpace(secret)}
	for line := range strings.Lines(secret) {
		if line := strings.TrimSpace(line); len(line) >= minLine {
			parts = append(parts, line)
		}
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.patterns == nil {
		s.patterns = map[string]pattern{}
	}
	for _, part := range parts {
		if _, known := s.patterns[part]; part != "" && !known {
			s.patterns[part] = compile(part)
			s.longest = max(s.longest, len(part))
		}
	}
	return nil
}

// Span returns how many bytes a quoted secret may take. Whoever cuts a stream masks that
// much more than is kept, so that no secret is cut in two.
func (s *Set) Span() int {
	if s == nil {
		return 0
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	return growth * s.longest
}

// find returns the start and the end of every secret in text, by their starts.
func (s *Set) find(text string) (places [][]int) {
	if s == nil {
		return nil
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, p := range s.patterns {
		places = append(places, p.find(text)...)
	}
	slices.SortFunc(places, func(a, b []int) int { return cmp.Compare(a[0], b[0]) })
	return places
}

// Holds reports whether there is a secret in text.
func (s *Set) Holds(text string) bool { return len(s.find(text)) > 0 }

// Mask replaces each secret in text by three stars. Secrets that overlap count as one.
func (s *Set) Mask(text string) string {
	places := s.find(text)
	if len(places) == 0 {
		return text
	}
	var masked strings.Builder
	done := 0
	for _, place := range places {
		if start := place[0]; start >= done {
			masked.WriteString(text[done:start] + Stars)
		}
		done = max(done, place[1])
	}
	return masked.String() + text[done:]
}

var jsonScalar = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`"(?:[^"\\]|\\.)*"|-?[0-9][0-9.eE+-]*`)
})

// MaskJSON is [Set.Mask] for valid JSON, which stays valid. A number that holds a secret
// becomes a string.
func (s *Set) MaskJSON(value json.RawMessage) json.RawMessage {
	if s.Span() == 0 || !s.Holds(string(value)) {
		return value
	}
	return jsonScalar().ReplaceAllFunc(value, func(scalar []byte) []byte {
		text := string(scalar)
		_ = json.Unmarshal(scalar, &text) // It fails for a number, whose text is then kept.
		masked := s.Mask(text)
		if masked == text {
			return scalar
		}
		quoted, _ := json.Marshal(masked) // A string always encodes.
		return quoted
	})
}
