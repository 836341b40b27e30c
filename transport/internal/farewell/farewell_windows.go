// Package farewell runs the guard of a resumable connection. Windows has no sh, and so no guard.
package farewell

import (
	"errors"
	"time"

	"github.com/awf/awf/internal/resume"
)

// Start fails with [errors.ErrUnsupported].
func Start([]string, time.Duration) (resume.Guard, error) { return nil, errors.ErrUnsupported }
