package cli

import (
	"bytes"
	"context"
	"io"
	"os"

	"golang.org/x/term"
)

// Interruptibly runs work that involves a standard stream. A blocked call on one cannot
// be interrupted, so when ctx is done it returns at once and leaves work running.
func Interruptibly(ctx context.Context, work func() error) error {
	done := make(chan error, 1)
	go func() { done <- work() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Interruptible returns a reader of stdin that fails as soon as ctx is done. The caller
// closes it.
func Interruptible(ctx context.Context, stdin io.Reader) io.ReadCloser {
	r, w := io.Pipe()
	go func() {
		stop := context.AfterFunc(ctx, func() { w.CloseWithError(context.Cause(ctx)) })
		defer stop()
		_, err := io.Copy(w, stdin)
		w.CloseWithError(err)
	}()
	return r
}

// IsTerminal reports whether w is a terminal.
func IsTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// Lines returns a writer whose lines also start at the left on a raw terminal.
func Lines(w io.Writer) io.Writer {
	if !IsTerminal(w) {
		return w
	}
	return crlfWriter{w: w}
}

// crlfWriter puts a carriage return before each newline.
type crlfWriter struct{ w io.Writer }

func (c crlfWriter) Write(p []byte) (int, error) {
	_, err := c.w.Write(bytes.ReplaceAll(p, []byte("\n"), []byte("\r\n")))
	return len(p), err
}
