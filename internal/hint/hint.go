// Package hint attaches to an error the advice that fixes it. The advice is kept
// apart from the error's text, so that a program can print it on a line of its own.
package hint

import (
	"errors"
	"fmt"
)

// adviser is an error that offers a hint. An error type of any package can be one.
type adviser interface {
	error
	Hint() string
}

type hinted struct {
	error
	advice string
}

func (h *hinted) Hint() string  { return h.advice }
func (h *hinted) Unwrap() error { return h.error }

// With returns err with the formatted advice attached. Its message is unchanged.
func With(err error, format string, args ...any) error {
	return &hinted{error: err, advice: fmt.Sprintf(format, args...)}
}

// Of returns the outermost advice attached to err, or "".
func Of(err error) string {
	if a, ok := errors.AsType[adviser](err); ok {
		return a.Hint()
	}
	return ""
}
