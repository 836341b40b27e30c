package local

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"

	"github.com/awf/awf/envs"
)

// replaceOptions adjusts replace.
type replaceOptions struct {
	// mode is the file's new mode. With zero, a file keeps its own, and a new one gets the default.
	mode fs.FileMode
	// evenReadOnly replaces a file whose permissions forbid writing.
	evenReadOnly bool
}

// replace gives the file that path leads to the content that fill writes.
//
// The content first goes into a draft, so the file is not touched until all of it has
// arrived. The draft is then renamed over the file or, where that would lose something
// or cannot work, copied over it.
func (e *env) replace(path string, opts replaceOptions, fill func(*os.File) error) error {
	path, old, err := followLinks(path)
	if err != nil {
		return err
	}
	if old == nil {
		return createAtomically(path, opts.mode, fill)
	}
	if !old.Mode().IsRegular() {
		return notRegular(old)
	}
	// A rename would get around the file's permissions.
	if err := checkWritable(path); err != nil && !opts.evenReadOnly {
		return err
	}

	dir, name := splitPath(path)
	draft, err := newDraft(wholeFileSystem{}, dir, name, 0o600)
	canRename := err == nil && canReplaceByRename(draft.File, path, old)
	if kind := envs.KindOf(err); kind == envs.ErrPermissionDenied || kind == envs.ErrNotFound {
		// The directory takes no new files: it is read-only, or part of /proc.
		draft, err = newDraft(wholeFileSystem{}, e.Info().TempDir, name, 0o600)
	}
	if err != nil {
		return err
	}
	defer draft.discard()
	if err := fill(draft.File); err != nil {
		return err
	}

	if canRename {
		err := renameOver(path, draft, cmp.Or(opts.mode, old.Mode()))
		if !isMountPoint(err) {
			return err
		}
	}
	return overwrite(path, draft.File, opts.mode)
}

// createAtomically is replace for a file that does not exist. It makes missing parents
// last, so that a failure of fill leaves none behind.
func createAtomically(path string, mode fs.FileMode, fill func(*os.File) error) error {
	dir, name := splitPath(path)
	draft, err := newDraft(wholeFileSystem{}, nearestExisting(dir), name, cmp.Or(mode.Perm(), 0o666))
	if err != nil {
		return err
	}
	defer draft.discard()
	if err := fill(draft.File); err != nil {
		return err
	}

	if mode != 0 {
		if err := draft.Chmod(mode); err != nil {
			return err
		}
	}
	if err := draft.Sync(); err != nil {
		return err
	}
	if err := makeParents(path); err != nil {
		return err
	}
	return draft.renameTo(path)
}

// renameOver gives a full draft its mode, syncs it to disk, and renames it over the file at path.
func renameOver(path string, draft *draft, mode fs.FileMode) error {
	if err := draft.Chmod(mode); err != nil {
		return err
	}
	if err := draft.Sync(); err != nil {
		return err
	}
	return draft.renameTo(path)
}

// isMountPoint reports whether a rename failed because something is mounted on its target.
func isMountPoint(renameErr error) bool {
	return errors.Is(renameErr, syscall.EBUSY) || errors.Is(renameErr, syscall.EXDEV)
}

// overwrite copies content over the file at path. It first writes the part that lies beyond
// the old content, so that a full disk shows while the old content is still whole.
func overwrite(path string, content *os.File, mode fs.FileMode) (err error) {
	file, old, err := openRegular(path, os.O_WRONLY)
	if err != nil {
		return err
	}
	defer closeWritten(file, &err)
	size, err := content.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}

	copyRange := func(from, to int64) error {
		_, err := io.Copy(io.NewOffsetWriter(file, from), io.NewSectionReader(content, from, to-from))
		return err
	}
	shared := min(size, old.Size())
	if err := copyRange(shared, size); err != nil {
		_ = file.Truncate(old.Size()) // If this fails too, the first error says more.
		return err
	}
	if err := copyRange(0, shared); err != nil {
		return err
	}
	if size < old.Size() {
		if err := file.Truncate(size); err != nil {
			return err
		}
	}

	if mode != 0 && mode != old.Mode() {
		// A file of another user keeps its mode.
		if err := file.Chmod(mode); err != nil && !errors.Is(err, fs.ErrPermission) {
			return err
		}
	}
	err = file.Sync()
	if errors.Is(err, syscall.EINVAL) {
		return nil // The files in /proc cannot be synced.
	}
	return err
}
