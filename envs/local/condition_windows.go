package local

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/windows"

	"github.com/awf/awf/internal/disk"
)

// tryLock takes the lock for a path that holds old. It returns no function if the lock is taken.
//
// Windows cannot lock a directory, and may refuse to replace a file that is open. So the
// lock is one byte of a file in the user's temporary directory, chosen by the id of either.
func (c *condition) tryLock(old fs.FileInfo) (unlock func(), err error) {
	subject := old
	if old == nil || !old.Mode().IsRegular() {
		subject, err = c.fsys.Lstat(c.sibling("."))
		if err != nil {
			return nil, err
		}
	}
	file, err := disk.OpenLockFile(c.tempDir + "/.awf-conditions.lock")
	if err != nil {
		return c.tryLockFile(old)
	}
	id := fileID(subject)
	locked, err := disk.TryLockByte(file, int64((id.Inode^id.Device<<32)&(1<<62-1)))
	if locked {
		return func() { file.Close() }, nil
	}
	file.Close()
	if err != nil {
		return c.tryLockFile(old)
	}
	return nil, nil
}

// hasEnded reports whether no process has this id.
func hasEnded(pid int) bool {
	process, err := windows.OpenProcess(windows.SYNCHRONIZE, false, uint32(pid))
	if err != nil {
		return errors.Is(err, windows.ERROR_INVALID_PARAMETER)
	}
	defer windows.CloseHandle(process)
	state, err := windows.WaitForSingleObject(process, 0)
	return err == nil && state == windows.WAIT_OBJECT_0
}

// removeDirIn removes an empty directory, and nothing else.
func removeDirIn(fsys namespace, path string) error {
	path = wholePath(fsys, path)
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return err
	}
	return insist(path, func() error { return windows.RemoveDirectory(name) })
}

// exchange fails, because Windows cannot swap two names.
func exchange(namespace, string, string) error { return errors.ErrUnsupported }

// renameIfAbsent renames a file, or fails with [fs.ErrExist].
func renameIfAbsent(fsys namespace, from, to string) error {
	source, err := windows.UTF16PtrFromString(wholePath(fsys, from))
	if err != nil {
		return err
	}
	target, err := windows.UTF16PtrFromString(wholePath(fsys, to))
	if err != nil {
		return err
	}
	return retryWhileHeld(func() error { return windows.MoveFileEx(source, target, 0) })
}

// wholePath returns the absolute form of a path of fsys. In an [os.Root] it
// must be a plain name, because nothing keeps the result within it.
func wholePath(fsys namespace, path string) string {
	if root, ok := fsys.(*os.Root); ok {
		return root.Name() + "/" + path
	}
	return path
}
