package local

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/windows"
)

// scannerPatience is how long a rename or a removal waits for another program, such as a virus scanner, to let go.
const scannerPatience = 2 * time.Second

// renameIn renames within fsys as POSIX would: also over a file that is read-only, or open for a moment.
func renameIn(fsys namespace, from, to string) error {
	if err := checkReplaceable(fsys, from, to); err != nil {
		return err
	}
	path := wholePath(fsys, to)
	if _, isRoot := fsys.(*os.Root); !isRoot && filepath.Dir(from) == filepath.Dir(to) {
		// Unlike os.Rename, a root replaces a file whose readers allow that.
		if dir, err := os.OpenRoot(filepath.Dir(to)); err == nil {
			defer dir.Close()
			fsys, from, to = dir, filepath.Base(from), filepath.Base(to)
		}
	}
	return insist(path, func() error { return fsys.Rename(from, to) })
}

// checkReplaceable refuses to rename over a directory, or a directory over a file, which Windows would delete.
func checkReplaceable(fsys namespace, from, to string) error {
	target, err := fsys.Lstat(to)
	if err != nil {
		return nil //nolint:nilerr // Nothing is in the way, or the rename says what is wrong.
	}
	source, err := fsys.Lstat(from)
	switch {
	case err != nil:
		return err
	case !source.IsDir() && !target.IsDir():
		return nil
	case os.SameFile(source, target): // Only the case of the name changes.
		return nil
	case !target.IsDir():
		return errNotDir
	case source.IsDir():
		return syscall.EEXIST
	}
	return syscall.EISDIR
}

// removePath is os.Remove that also takes what is read-only, or open for a moment.
func removePath(path string) error {
	return insist(path, func() error { return os.Remove(path) })
}

// removeIn removes an entry of a tree, even one that is open for a moment. It does not wait
// where access is denied, as that may hold for thousands of entries.
func removeIn(tree *os.Root, path string) error {
	for wait := newBackoff(scannerPatience); ; {
		err := tree.Remove(path)
		if !errors.Is(err, windows.ERROR_SHARING_VIOLATION) || !wait.pause(context.Background()) {
			return err
		}
	}
}

// insist calls change, which replaces or removes what is at path, in spite of a read-only attribute or a brief hold.
func insist(path string, change func() error) error {
	err := change()
	if !mayBeHeld(err) {
		return err
	}
	stat, err := os.Lstat(path)
	unprotected := err == nil && stat.Mode()&0o200 == 0 && os.Chmod(path, stat.Mode()|0o200) == nil
	err = retryWhileHeld(change)
	if err != nil && unprotected {
		_ = os.Chmod(path, stat.Mode()) // The first error says more.
	}
	return err
}

func retryWhileHeld(change func() error) error {
	for wait := newBackoff(scannerPatience); ; {
		err := change()
		if !mayBeHeld(err) || !wait.pause(context.Background()) {
			return err
		}
	}
}

// mayBeHeld reports whether err is what Windows answers while another program has a file open.
func mayBeHeld(err error) bool {
	return errors.Is(err, windows.ERROR_SHARING_VIOLATION) || errors.Is(err, windows.ERROR_ACCESS_DENIED)
}
