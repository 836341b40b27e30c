package local

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/awf/awf/envs"
)

// replace gives the file at path the content that fill writes. The file is not
// touched until all of that content is on disk, even if it cannot be renamed.
func (e *env) replace(path string, mode fs.FileMode, evenReadOnly bool, fill func(*os.File) error) error {
	path, old, err := followLinks(path)
	if err != nil {
		return err
	}
	dir, _ := split(path)
	createMode := cmp.Or(mode.Perm(), 0o666)
	if old == nil {
		// Parents are made last, so that a failure leaves none behind.
		dir = nearestExisting(dir)
	} else {
		if !old.Mode().IsRegular() {
			return notRegular(old)
		}
		if err := checkWritable(path); err != nil && !evenReadOnly {
			return err // a rename would get around the file's permissions
		}
		createMode = 0o600
	}

	_, name := split(path)
	draft, err := newDraft(anywhere{}, dir, name, createMode)
	canRename := err == nil && (old == nil || canStandIn(draft.File, path, old))
	if kind := envs.KindOf(err); old != nil && (kind == envs.ErrPermissionDenied || kind == envs.ErrNotFound) {
		draft, err = newDraft(anywhere{}, e.Info().TempDir, name, createMode) // a closed directory, or /proc
	}
	if err != nil {
		return err
	}
	defer draft.discard()
	if err := fill(draft.File); err != nil {
		return err
	}
	if canRename {
		if err := publish(draft, path, mode, old); old == nil || !isMountPoint(err) {
			return err
		}
	}
	return overwrite(path, draft.File, mode)
}

func publish(draft *draft, path string, mode fs.FileMode, old fs.FileInfo) error {
	if mode == 0 && old != nil {
		if err := draft.Chmod(old.Mode()); err != nil {
			return err
		}
	} else if mode != 0 {
		if err := draft.Chmod(mode); err != nil {
			return err
		}
	}
	if err := draft.Sync(); err != nil {
		return err
	}
	if old == nil {
		if err := makeParents(path); err != nil {
			return err
		}
	}
	return draft.renameTo(path)
}

func isMountPoint(renameErr error) bool {
	return errors.Is(renameErr, syscall.EBUSY) || errors.Is(renameErr, syscall.EXDEV)
}

// overwrite copies content over the file at path. What is longer than the old
// content goes first, so that a full disk shows while it can still be undone.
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
		_ = file.Truncate(old.Size()) // the copy's error says more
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
		if err := file.Chmod(mode); err != nil && !errors.Is(err, fs.ErrPermission) { // another's file keeps its own
			return err
		}
	}
	if err := file.Sync(); !errors.Is(err, syscall.EINVAL) { // /proc cannot sync
		return err
	}
	return nil
}

// followLinks returns where path leads, and what is there: nil if nothing is.
func followLinks(path string) (string, fs.FileInfo, error) {
	const maxLinks = 40
	for range maxLinks {
		stat, err := os.Lstat(path)
		if errors.Is(err, fs.ErrNotExist) {
			return path, nil, nil
		} else if err != nil || stat.Mode().Type() != fs.ModeSymlink {
			return path, stat, err
		}
		target, err := os.Readlink(path)
		if err != nil {
			return path, nil, err
		}
		if dir, _ := split(path); !filepath.IsAbs(target) {
			target = dir + "/" + target
		}
		path = target
	}
	return path, nil, syscall.ELOOP
}

func nearestExisting(dir string) string {
	for dir != "/" {
		if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		dir, _ = split(dir)
	}
	return dir
}
