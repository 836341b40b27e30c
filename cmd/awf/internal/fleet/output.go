package fleet

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/awf/awf/internal/text"
)

const (
	// maxLine is where a line is broken, so that a host without newlines costs no more.
	maxLine = 1 << 20
	// maxGrouped bounds what one target may print while it is kept for comparing.
	maxGrouped = 16 << 20
	// lastWords is how long a write may take once the work is cancelled.
	lastWords = time.Second
)

// screen is the pair of streams that all targets share.
type screen struct {
	ctx    context.Context
	broken func(error) // hears of a failed write

	// mu covers both streams, since they are often one pipe, where long writes interleave.
	mu    sync.Mutex
	stuck bool
}

// shared is one of a screen's streams.
type shared struct {
	*screen
	to io.Writer
}

// Write passes p on whole. Nothing can interrupt a write to a standard stream, so once
// the work is cancelled, one that blocks is left behind, and the screen takes no more.
func (s shared) Write(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stuck {
		return 0, context.Cause(s.ctx)
	}
	done, own := make(chan error, 1), bytes.Clone(p)
	go func() {
		_, err := s.to.Write(own)
		done <- err
	}()
	var err error
	select {
	case err = <-done:
	case <-s.ctx.Done():
		select {
		case err = <-done:
		case <-time.After(lastWords):
			s.stuck, err = true, context.Cause(s.ctx)
		}
	}
	if err != nil {
		s.broken(err)
		return 0, err
	}
	return len(p), nil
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
