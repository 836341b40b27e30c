//go:build unix

package local

import (
	"errors"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/awf/awf/internal/disk"
)

// tryFlock is a variable so that a test can stand for a file system that has no locks.
var tryFlock = disk.TryLock

// tryLock takes the lock for a path that holds old. It returns no function if the lock is taken.
func (c *condition) tryLock(old fs.FileInfo) (unlock func(), err error) {
	isFile := old != nil && old.Mode().IsRegular()
	path := c.sibling(".")
	if isFile {
		path = c.path
	}
	// NFS locks only a file that is open for writing.
	for _, flag := range []int{os.O_RDONLY, os.O_WRONLY} {
		file, err := c.fsys.OpenFile(path, flag|openNoWait|openNoFollow, 0)
		if isFile && isMissing(err) {
			return nil, nil
		}
		if err != nil {
			continue
		}
		locked, err := tryFlock(file)
		if locked {
			if isFile {
				c.file = file
			}
			return func() {
				c.file = nil
				file.Close()
			}, nil
		}
		file.Close()
		if err == nil {
			return nil, nil
		}
	}
	return c.tryLockFile(old)
}

// hasEnded reports whether no process has this id.
func hasEnded(pid int) bool { return errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) }

// removeDirIn removes an empty directory, and nothing else.
func removeDirIn(fsys namespace, path string) error {
	return atDir(fsys, func(dir int) error { return unix.Unlinkat(dir, path, unix.AT_REMOVEDIR) })
}

// exchange swaps what two paths hold, or fails with [errors.ErrUnsupported].
func exchange(fsys namespace, a, b string) error { return renameWith(fsys, a, b, renameExchange) }

// renameIfAbsent renames a file or a link, or fails with [fs.ErrExist].
func renameIfAbsent(fsys namespace, from, to string) error {
	err := renameWith(fsys, from, to, renameNoReplace)
	if !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	err = atDir(fsys, func(dir int) error { return unix.Linkat(dir, from, dir, to, 0) })
	if err == nil {
		return fsys.Remove(from)
	}
	if _, err := fsys.Lstat(to); err == nil {
		return fs.ErrExist
	}
	return fsys.Rename(from, to)
}

// renameWith renames with a flag, or fails with [errors.ErrUnsupported] if the system does not know that.
func renameWith(fsys namespace, from, to string, flag uint) error {
	err := atDir(fsys, func(dir int) error { return renameAt(dir, from, to, flag) })
	// A sandbox answers EPERM to a call that it does not know. If more is wrong, the plain rename says so.
	if errors.Is(err, syscall.EINVAL) || errors.Is(err, syscall.EPERM) {
		return errors.ErrUnsupported
	}
	return err
}

// atDir calls do with the descriptor at which the paths of fsys start. In an [os.Root]
// they must be plain names, because nothing keeps the call within it.
func atDir(fsys namespace, do func(dir int) error) error {
	root, ok := fsys.(*os.Root)
	if !ok {
		return do(unix.AT_FDCWD)
	}
	dir, err := root.Open(".")
	if err != nil {
		return err
	}
	defer dir.Close()
	return do(int(dir.Fd()))
}
