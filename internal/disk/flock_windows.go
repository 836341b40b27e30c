package disk

import (
	"errors"
	"io/fs"
	"math"
	"os"

	"golang.org/x/sys/windows"
)

const (
	lockShared    = 0
	lockExclusive = windows.LOCKFILE_EXCLUSIVE_LOCK
	lockNoWait    = windows.LOCKFILE_FAIL_IMMEDIATELY
)

// apply locks a byte that no file reaches, because Windows keeps others from reading or writing what is locked.
func apply(file *os.File, how int) (locked bool, err error) {
	return lockByte(file, how, math.MaxInt64-1)
}

// TryLockByte is [TryLock] for one byte, so that one file can hold many locks.
func TryLockByte(file *os.File, offset int64) (locked bool, err error) {
	return lockByte(file, lockExclusive|lockNoWait, offset)
}

func lockByte(file *os.File, how int, offset int64) (locked bool, err error) {
	place := windows.Overlapped{Offset: uint32(offset), OffsetHigh: uint32(offset >> 32)}
	err = windows.LockFileEx(windows.Handle(file.Fd()), uint32(how), 0, 1, 0, &place)
	switch {
	case err == nil:
		return true, nil
	case errors.Is(err, windows.ERROR_LOCK_VIOLATION):
		return false, nil
	}
	return false, &fs.PathError{Op: "lock", Path: file.Name(), Err: err}
}
