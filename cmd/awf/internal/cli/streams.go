package cli

import (
	"context"
	"io"
)

// Interruptibly runs work that involves a standard stream. Nothing interrupts those, so
// after a signal it is left to the program's exit.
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
		defer context.AfterFunc(ctx, func() { w.CloseWithError(context.Cause(ctx)) })()
		_, err := io.Copy(w, stdin)
		w.CloseWithError(err)
	}()
	return r
}
