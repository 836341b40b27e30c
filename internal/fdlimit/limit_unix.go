//go:build unix

package fdlimit

import (
	"math"
	"syscall"
)

// limit returns the soft limit on open files, which Go has raised as far as the hard limit allows.
func limit() uint64 {
	var files syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files); err != nil {
		return math.MaxUint64
	}
	return uint64(files.Cur) //nolint:unconvert // The field is signed on some systems.
}
