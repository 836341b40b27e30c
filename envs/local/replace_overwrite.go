package local

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"
)

// overwrite copies content over the old file, and gives that its mode and time.
func (r *replacement) overwrite(content *os.File) (err error) {
	file, err := r.fsys.OpenFile(r.path, os.O_WRONLY|openNoWait|openNoFollow, 0)
	if err != nil {
		return err
	}
	defer closeWritten(file, &err)
	old, err := file.Stat()
	if err != nil {
		return err
	}
	if !old.Mode().IsRegular() {
		return notRegular(old)
	}
	if r.condition != nil && !isUntouched(r.old, old) {
		return errChanged
	}
	if err := copyOver(file, old.Size(), content); err != nil {
		return err
	}

	// A file of another user keeps its mode, and gets the present time.
	if !r.keepMode {
		if err := file.Chmod(r.mode & permissionBits); err != nil && !errors.Is(err, fs.ErrPermission) {
			return err
		}
	}
	if !r.modTime.IsZero() {
		_ = setModTime(file, r.fsys, r.path, r.modTime)
	}
	if r.condition != nil {
		if err := r.settle(file); err != nil {
			return err
		}
	}
	err = file.Sync()
	if errors.Is(err, syscall.EINVAL) {
		return nil // The files in /proc cannot be synced.
	}
	return err
}

// copyOver makes file, which has oldSize bytes, equal to content. It first writes the part that
// lies beyond the old content, so that a full disk shows while the old content is still whole.
func copyOver(file *os.File, oldSize int64, content *os.File) error {
	size, err := content.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	shared := min(size, oldSize)
	if err := copySparse(file, content, shared, size); err != nil {
		_ = file.Truncate(oldSize) // If this fails too, the first error says more.
		return err
	}
	if err := copySparse(file, content, 0, shared); err != nil {
		return err
	}
	// The files in /proc cannot be truncated, and never need to be.
	if size < oldSize || endsInHole(content, size) {
		return file.Truncate(size)
	}
	return nil
}
