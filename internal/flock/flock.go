//go:build unix

// Package flock holds advisory locks on open files. A lock lasts until every
// copy of its descriptor is closed, so it also proves that its holder is alive.
// There is no unlock, which would take it from those copies too.
package flock

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// TryLock takes the exclusive lock if nobody has any. An error means that the
// file system cannot lock, never that the lock is held.
func TryLock(file *os.File) (locked bool, err error) {
	return apply(file, unix.LOCK_EX|unix.LOCK_NB)
}

func apply(file *os.File, how int) (locked bool, err error) {
	for {
		switch err := unix.Flock(int(file.Fd()), how); {
		case err == nil:
			return true, nil
		case errors.Is(err, unix.EWOULDBLOCK):
			return false, nil
		case !errors.Is(err, unix.EINTR):
			return false, &fs.PathError{Op: "lock", Path: file.Name(), Err: err}
		}
	}
}
