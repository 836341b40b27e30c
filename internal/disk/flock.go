package disk

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"time"
)

// TryLock takes the exclusive lock if nobody has any. An error means that the
// file system cannot lock, never that the lock is held.
func TryLock(file *os.File) (locked bool, err error) {
	return apply(file, lockExclusive|lockNoWait)
}

// Lock waits for the exclusive lock.
func Lock(file *os.File) error {
	_, err := apply(file, lockExclusive)
	return err
}

// LockContext waits for the exclusive lock until ctx ends, and reports whether it got
// the lock. It tries at least once. An error means what it does for [TryLock].
func LockContext(ctx context.Context, file *os.File) (locked bool, err error) {
	// A blocking flock cannot be interrupted, so this polls.
	const pause = 5 * time.Millisecond
	for {
		locked, err := TryLock(file)
		if locked || err != nil || ctx.Err() != nil {
			return locked, err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
}

// Locked reports whether somebody has the exclusive lock on the file at path. It
// probes with a shared lock, or one prober would look like the lock's owner to another.
func Locked(path string) (bool, error) {
	free, err := probe(path, lockShared|lockNoWait)
	return !free, err
}

// WaitUnlocked waits until nobody has the exclusive lock on the file at path.
func WaitUnlocked(path string) error {
	_, err := probe(path, lockShared)
	return err
}

func probe(path string, how int) (free bool, err error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return true, nil
	}
	if err != nil {
		return false, err
	}
	defer file.Close()
	return apply(file, how)
}

// OpenLockFile returns the file at path, made if need be, for locking.
func OpenLockFile(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
}
