//go:build !linux

package local

import (
	"errors"
	"os"
)

// A lease does nothing here, because only Linux has them.
type lease struct{}

func takeLease(*os.File) (lease, error) { return lease{}, errors.ErrUnsupported }

func (lease) isBroken() bool { return false }
func (lease) release()       {}
