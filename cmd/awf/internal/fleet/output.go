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
	// maxLine is where a line is broken, which bounds the memory for output without newlines.
	maxLine = 1 << 20
	// maxGrouped bounds what one target may print while it is kept for comparing.
	maxGrouped = 16 << 20
	// writeGrace is how long a write may take once the work is cancelled.
	writeGrace = time.Second
)

// sharedOutput is the pair of streams that all targets share.
type sharedOutput struct {
	ctx       context.Context
	onFailure func(error) // is called with the error of each write that fails

	// mu covers both streams, since they are often one pipe, where long writes interleave.
	mu    sync.Mutex
	stuck bool // a write has been abandoned
}

// sharedStream is stdout or stderr of a sharedOutput.
type sharedStream struct {
	*sharedOutput
	to io.Writer
}

// Write passes p on whole.
func (s sharedStream) Write(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	data := bytes.Clone(p) // an abandoned write outlives this call
	err := s.exclusively(func() error {
		_, err := s.to.Write(data)
		return err
	})
	if err != nil {
		return 0, err
	}
	return len(p), nil
}

// exclusively calls write while no other write is under way. Nothing can interrupt a write to a standard
// stream, so once the work is cancelled, a write that blocks is abandoned and all later ones fail.
func (o *sharedOutput) exclusively(write func() error) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.stuck {
		return context.Cause(o.ctx)
	}

	done := make(chan error, 1)
	go func() { done <- write() }()
	err := o.awaitWrite(done)
	if err != nil {
		o.onFailure(err)
	}
	return err
}

// awaitWrite returns the result of a write, or gives up on it writeGrace after the work
// is cancelled. The caller holds mu.
func (o *sharedOutput) awaitWrite(done <-chan error) error {
	select {
	case err := <-done:
		return err
	case <-o.ctx.Done():
	}
	select {
	case err := <-done:
		return err
	case <-time.After(writeGrace):
		o.stuck = true
		return context.Cause(o.ctx)
	}
}

// prefixWriter passes on only whole lines, each after a prefix.
type prefixWriter struct {
	to     io.Writer
	prefix string

	mu      sync.Mutex
	partial []byte
}

func prefixed(to io.Writer, target string) *prefixWriter {
	return &prefixWriter{to: to, prefix: text.Escape(target) + ": "}
}

func (w *prefixWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	var whole bytes.Buffer
	for line := range bytes.Lines(p) {
		w.partial = append(w.partial, line...)
		if line[len(line)-1] == '\n' || len(w.partial) >= maxLine {
			w.endLine(&whole)
		}
	}
	_, err := w.to.Write(whole.Bytes())
	return len(p), err
}

// endLine moves the pending line into whole, with its prefix and a newline.
func (w *prefixWriter) endLine(whole *bytes.Buffer) {
	whole.WriteString(w.prefix)
	whole.Write(bytes.TrimSuffix(w.partial, []byte("\n")))
	whole.WriteByte('\n')
	w.partial = w.partial[:0]
}

// flush ends a last line that has no newline.
func (w *prefixWriter) flush() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.partial) > 0 {
		var whole bytes.Buffer
		w.endLine(&whole)
		_, _ = w.to.Write(whole.Bytes()) // a failure cancels the whole run through onFailure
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
