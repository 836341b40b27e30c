//go:build !linux

package local

import (
	"errors"
	"os"

	"github.com/awf/awf/envs/internal/pack"
)

// Only Linux has files that get their name after their content.

func createUnnamed(*os.File) (*os.File, error) { return nil, errors.ErrUnsupported }

func linkUnnamed(_, _ *os.File, _ string, _ pack.Entry) error { return errors.ErrUnsupported }
