// Package posix refuses, on Windows, the features that rest on this machine's Unix sockets and tasks.
package posix

import (
	"errors"

	"github.com/awf/awf/internal/hint"
)

// Need returns nil on a POSIX system. Elsewhere it returns an error that names feature,
// matches [errors.ErrUnsupported], and has advice as its hint.
func Need(feature, advice string) error {
	if Available {
		return nil
	}
	return hint.With(unsupportedError{feature: feature}, "%s", advice)
}

type unsupportedError struct{ feature string }

func (e unsupportedError) Error() string      { return e.feature + " is unsupported on Windows" }
func (unsupportedError) Is(target error) bool { return target == errors.ErrUnsupported }
