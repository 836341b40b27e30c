//go:build unix && !linux && !darwin

package local

import "errors"

const (
	renameExchange = iota
	renameNoReplace
)

func renameAt(int, string, string, uint) error { return errors.ErrUnsupported }
