// Package fault makes the errors of package envs, in the same way for every
// implementation.
package fault

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/awf/awf/envs"
)

// New returns an error of the given kind. [Wrap] adds the operation and the path later.
func New(kind envs.ErrorKind, format string, args ...any) error {
	return &envs.Error{Kind: kind, Err: fmt.Errorf(format, args...)}
}

// Callback marks err as coming from the caller's reader, writer or function.
func Callback(err error) error {
	if err == nil {
		return nil
	}
	return &envs.Error{Kind: envs.ErrCallback, Err: err}
}

// Wrap returns err as an *envs.Error with the given operation and path, unless it already
// is one that names an operation. It returns nil if err is nil.
//
//nolint:errorlint // Only the outermost error's name is replaced.
func Wrap(op, path string, err error) error {
	kind := envs.KindOf(err)
	switch e := err.(type) {
	case nil:
		return nil
	case *envs.Error:
		if e.Op != "" {
			return e
		}
		err = e.Err
	case *fs.PathError:
		err = e.Err
	case *os.LinkError:
		err = e.Err
	}
	return &envs.Error{Kind: kind, Op: op, Path: path, Err: err}
}

// Done says why ctx is done, or returns nil if it is not.
func Done(ctx context.Context) error {
	if ctx.Err() == nil {
		return nil
	}
	cause := context.Cause(ctx)
	if own, ok := errors.AsType[stop](cause); ok {
		return own.error
	}
	return &envs.Error{Kind: envs.KindOf(ctx.Err()), Err: cause}
}

// stop marks a cause of cancellation that came from WithStop. Any other cause is the
// caller's, and is reported as aborted or timed out whatever it wraps.
type stop struct{ error }

// WithStop returns a context that can be cancelled with an error for [Done] to
// return as it is. Stopping it with nil is a plain cancel.
func WithStop(parent context.Context) (context.Context, func(error)) {
	ctx, cancel := context.WithCancelCause(parent)
	return ctx, func(err error) {
		if err != nil {
			err = stop{err}
		}
		cancel(err)
	}
}

// Input runs send, which delivers input to a task. If ctx ends meanwhile, Input adds to
// the error a warning that the input may have arrived all the same.
func Input(ctx context.Context, send func() error) error {
	doneBefore := ctx.Err() != nil
	err := send()
	if e, ok := errors.AsType[*envs.Error](err); ok && !doneBefore && ctx.Err() != nil {
		cause := fmt.Errorf("%w; some or all of the input may have been written", e.Err)
		return &envs.Error{Kind: e.Kind, Op: e.Op, Path: e.Path, Err: cause}
	}
	return err
}
