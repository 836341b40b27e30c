//go:build unix

package install

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// Hold keeps the installed worker at path from being pruned until release is
// called or the process ends. It does nothing to any other file. Where locks do
// not work nothing is pruned, so it cannot fail.
func Hold(path string) (release func()) {
	if !isProgram(path) {
		return func() {}
	}
	f, err := lock(path, os.O_RDONLY, unix.LOCK_SH)
	if err != nil {
		return func() {}
	}
	return func() { _ = f.Close() }
}

// removeUnlessHeld removes the worker at path, unless a process has called [Hold] on it.
func removeUnlessHeld(path string) {
	f, err := lock(path, os.O_RDONLY, unix.LOCK_EX)
	if errors.Is(err, unix.EBADF) { // NFS grants exclusive locks only to writers
		f, err = lock(path, os.O_RDWR, unix.LOCK_EX)
	}
	if err == nil {
		_ = os.Remove(path)
		_ = f.Close()
	}
}

// lock opens path with the given access and takes a flock on it, without waiting.
func lock(path string, access, how int) (*os.File, error) {
	f, err := os.OpenFile(path, access, 0)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(f.Fd()), how|unix.LOCK_NB); err != nil {
		_ = f.Close()
		return nil, err
	}
	return f, nil
}

// idleFor returns the time since the worker at path last passed [Check].
func idleFor(path string) time.Duration {
	var stat unix.Stat_t
	if unix.Stat(path, &stat) != nil {
		return 0
	}
	return time.Since(time.Unix(stat.Atim.Unix()))
}
