package fleet

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/awf/awf/internal/text"
)

const (
	// maxLine is where a line is broken, so that a host without newlines costs no more.
	maxLine = 1 << 20
	// maxGrouped bounds what one target may print while it is kept for comparing.
	maxGrouped = 16 << 20
)

// screen is the pair of streams that all targets share. One lock covers both, since
// they are often one pipe, where long writes would interleave.
type screen struct {
	stdout, stderr io.Writer

	mu       sync.Mutex
	distinct map[string]*string
}

// newScreen calls broken when a write fails.
func newScreen(stdout, stderr io.Writer, broken func(error)) *screen {
	writing := new(sync.Mutex)
	return &screen{stdout: shared{writing, stdout, broken}, stderr: shared{writing, stderr, broken}, distinct: map[string]*string{}}
}

// intern returns one pointer for all equal outputs, which so are stored once.
func (s *screen) intern(output string) *string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.distinct[output] == nil {
		s.distinct[output] = &output
	}
	return s.distinct[output]
}

type shared struct {
	mu     *sync.Mutex
	to     io.Writer
	broken func(error)
}

func (s shared) Write(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	n, err := s.to.Write(p)
	if err != nil {
		s.broken(err)
	}
	return n, err
}

// lines passes on only whole lines, each after a prefix.
type lines struct {
	to     io.Writer
	prefix string

	mu      sync.Mutex
	partial []byte
}

func prefixed(to io.Writer, target string) *lines {
	return &lines{to: to, prefix: text.Escape(target) + ": "}
}

func (l *lines) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var whole bytes.Buffer
	for line := range bytes.Lines(p) {
		l.partial = append(l.partial, line...)
		if line[len(line)-1] == '\n' || len(l.partial) >= maxLine {
			l.end(&whole)
		}
	}
	_, err := l.to.Write(whole.Bytes())
	return len(p), err
}

func (l *lines) end(whole *bytes.Buffer) {
	whole.WriteString(l.prefix)
	whole.Write(bytes.TrimSuffix(l.partial, []byte("\n")))
	whole.WriteByte('\n')
	l.partial = l.partial[:0]
}

// flush ends a last line that has no newline.
func (l *lines) flush() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.partial) > 0 {
		var whole bytes.Buffer
		l.end(&whole)
		_, _ = l.to.Write(whole.Bytes()) // the screen stops everything if it fails
	}
}

// capture keeps a target's output for grouping.
type capture struct {
	mu   sync.Mutex
	kept strings.Builder
}

func (c *capture) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.kept.Len()+len(p) > maxGrouped {
		return 0, fmt.Errorf("--group holds at most %d MiB of a host's output; run without it", maxGrouped>>20)
	}
	return c.kept.Write(p)
}

func (c *capture) String() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.kept.String()
}
