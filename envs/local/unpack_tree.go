package local

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/envs/internal/memlimit"
	"github.com/awf/awf/envs/internal/pack"
)

// permissionBits is the part of a mode that chmod sets.
const permissionBits = fs.ModePerm | fs.ModeSetuid | fs.ModeSetgid | fs.ModeSticky

// treeUnpacker stores the entries of a stream in a directory. It works through an
// [os.Root], so no path or link in the stream can lead outside.
type treeUnpacker struct {
	stream  *pack.Reader
	changes *changeReporter
	opts    envs.UnpackOptions

	root *os.Root
	// parent is the directory of the current entry, at parentPath. It stays open
	// because the next entry is usually in it too.
	parent     *os.Root
	parentPath string
	// dirs holds the directories stored so far. They get their modes and times last, because
	// until then they must be writable, and each new entry changes their time.
	dirs []pack.Entry
}

// run stores first and the rest of the stream under root, and then removes what the options
// name. The failure of one entry is reported, not returned. The caller must check the stream's Err.
func (u *treeUnpacker) run(ctx context.Context, root string, first pack.Entry) error {
	existing, err := os.Stat(root)
	if err != nil {
		if err := os.MkdirAll(root, 0o777); err != nil {
			return err
		}
	} else if existing.IsDir() && first.Path == "." {
		// The root keeps its mode. It may be a home directory, and sshd refuses
		// logins by key if others can write to that.
		first.Mode = existing.Mode()
	}

	u.root, err = os.OpenRoot(root)
	if err != nil {
		return err
	}
	defer u.root.Close()
	defer u.setDirAttributes()
	defer u.closeParent()

	if err := u.storeAll(first); err != nil {
		return err
	}
	if u.stream.Err() == nil {
		u.removeAll(ctx, u.opts.Remove)
	}
	return fault.Done(ctx)
}

func (u *treeUnpacker) storeAll(first pack.Entry) error {
	var dirBudget memlimit.Budget
	for entry, more := first, true; more; entry, more = u.stream.Next() {
		change := u.store(entry)

		// A file that could not be stored has left its content unread.
		_, err := u.stream.Finish(io.Discard)
		if u.stream.Err() != nil {
			return err
		}
		if entry.Mode.IsDir() && dirBudget.Spend(entry.Path) != nil {
			return fault.New(envs.ErrTooLarge, "the tree has too many directories: copy it in parts")
		}
		u.changes.report(change)
	}
	return nil
}

// store puts the stream's current entry in place, and returns the outcome.
func (u *treeUnpacker) store(entry pack.Entry) envs.Change {
	if !entry.Mode.IsRegular() {
		// It has no content, but its end says whether the source could read it.
		if _, err := u.stream.Finish(io.Discard); err != nil {
			return envs.Change{Path: entry.Path, Err: err}
		}
	}
	if !isWithinTree(entry) {
		err := fault.New(envs.ErrInvalid, "the stream names %q, which is not within the tree", entry.Path)
		return envs.Change{Path: ".", Err: err}
	}
	if err := u.openParent(path.Dir(entry.Path)); err != nil {
		return envs.Change{Path: entry.Path, Err: err}
	}

	name := path.Base(entry.Path)
	change := envs.Change{Path: entry.Path}
	switch kind := fileKind(entry.Mode); kind {
	case envs.KindFile:
		change.Size, change.Err = u.storeFile(name, entry)
	case envs.KindDir:
		change.Err = u.storeDir(name, entry)
	case envs.KindSymlink:
		change.Err = u.storeLink(name, entry)
	default:
		change.Action = envs.ActionSkipped
		change.Err = fault.New(envs.ErrUnsupported, "a %s is not copied", kind)
	}
	return change
}

// isWithinTree reports whether an entry is the root directory, or has a clean path beneath it.
func isWithinTree(entry pack.Entry) bool {
	if entry.Path == "." {
		return entry.Mode.IsDir()
	}
	return filepath.IsLocal(entry.Path) && path.Clean(entry.Path) == entry.Path
}

// openParent makes u.parent the directory dir, which it creates if need be.
func (u *treeUnpacker) openParent(dir string) (err error) {
	if u.parent != nil && u.parentPath == dir {
		return nil
	}
	u.closeParent()
	u.parentPath = dir

	u.parent, err = u.root.OpenRoot(dir)
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if mkdirErr := u.root.MkdirAll(dir, 0o777); mkdirErr != nil {
		return err
	}
	u.parent, err = u.root.OpenRoot(dir)
	return err
}

func (u *treeUnpacker) closeParent() {
	if u.parent != nil {
		u.parent.Close()
		u.parent = nil
	}
}

// storeFile fills a draft and renames it to name. It does not sync the file to disk:
// for a tree, that would take most of the time.
func (u *treeUnpacker) storeFile(name string, entry pack.Entry) (size int64, err error) {
	draft, err := newDraft(u.parent, ".", name, 0o600)
	if err != nil {
		return 0, err
	}
	defer draft.discard()

	size, err = u.stream.Finish(draft.File)
	if err != nil {
		return size, err
	}
	if err := draft.Chmod(entry.Mode & permissionBits); err != nil {
		return size, err
	}
	if err := u.parent.Chtimes(draft.path, time.Time{}, entry.ModTime); err != nil {
		return size, err
	}
	return size, u.renameOverEmptyDir(name, func() error { return draft.renameTo(name) })
}

// storeLink makes the link under a temporary name, and renames it to name.
func (u *treeUnpacker) storeLink(name string, entry pack.Entry) error {
	// A link cannot be locked, so an empty draft reserves the temporary name.
	draft, err := newDraft(u.parent, ".", name, 0o600)
	if err != nil {
		return err
	}
	defer draft.discard()
	link := draft.path + "l"
	_ = u.parent.Remove(link) // A writer that was killed may have left one.

	if err := u.parent.Symlink(entry.Target, link); err != nil {
		return err
	}
	setLinkTime(u.parent, link, entry.ModTime)
	err = u.renameOverEmptyDir(name, func() error { return u.parent.Rename(link, name) })
	if err != nil {
		_ = u.parent.Remove(link)
	}
	return err
}

// renameOverEmptyDir calls rename. If that fails because name is an empty directory, it
// removes the directory and calls rename again.
func (u *treeUnpacker) renameOverEmptyDir(name string, rename func() error) error {
	renameErr := rename()
	if renameErr == nil {
		return nil
	}
	if stat, err := u.parent.Lstat(name); err != nil || !stat.IsDir() {
		return renameErr
	}
	if err := u.parent.Remove(name); err != nil {
		return fault.New(envs.ErrIsDirectory, "a directory that is not empty is in its way")
	}
	return rename()
}

func (u *treeUnpacker) storeDir(name string, entry pack.Entry) error {
	if err := u.ensureWritableDir(name); err != nil {
		return err
	}
	u.dirs = append(u.dirs, pack.Entry{Path: entry.Path, Mode: entry.Mode, ModTime: entry.ModTime})
	return nil
}

// ensureWritableDir makes name a directory to which its owner has full access.
func (u *treeUnpacker) ensureWritableDir(name string) error {
	stat, err := u.parent.Lstat(name)
	if err != nil {
		return u.parent.Mkdir(name, 0o700)
	}
	if stat.IsDir() {
		return grantOwnerAccess(u.parent, name, stat.Mode())
	}

	if !u.opts.Replace {
		return fault.New(envs.ErrNotDirectory, "a %s is in the way of this directory", fileKind(stat.Mode()))
	}
	if err := u.parent.Remove(name); err != nil {
		return err
	}
	return u.parent.Mkdir(name, 0o700)
}

// grantOwnerAccess lets the owner of a directory, whose mode is given, read, change and enter it.
func grantOwnerAccess(in *os.Root, dir string, mode fs.FileMode) error {
	if mode&0o700 == 0o700 {
		return nil
	}
	return in.Chmod(dir, mode&permissionBits|0o700)
}

// setDirAttributes gives the stored directories their times and modes. It does each one
// before its parent, whose new mode may forbid entering.
func (u *treeUnpacker) setDirAttributes() {
	for _, dir := range slices.Backward(u.dirs) {
		_ = u.root.Chtimes(dir.Path, time.Time{}, dir.ModTime) // Another user's directory keeps its time.

		stat, err := u.root.Lstat(dir.Path)
		if err != nil || !stat.IsDir() || stat.Mode() == dir.Mode {
			continue
		}
		if err := u.root.Chmod(dir.Path, dir.Mode&permissionBits); err != nil {
			u.changes.report(envs.Change{Path: dir.Path, Err: err})
		}
	}
}

// removeAll deletes the entries at paths, in which each directory comes before what it holds.
func (u *treeUnpacker) removeAll(ctx context.Context, paths []string) {
	for _, p := range paths {
		if stat, err := u.root.Lstat(p); err == nil && stat.IsDir() {
			_ = grantOwnerAccess(u.root, p, stat.Mode()) // If this fails, its entries report the failure.
		}
	}

	for _, p := range slices.Backward(paths) {
		if ctx.Err() != nil {
			return
		}
		err := u.root.Remove(p)
		if err == nil {
			u.changes.report(envs.Change{Path: p, Action: envs.ActionDeleted})
			continue
		}
		switch envs.KindOf(err) {
		case envs.ErrNotFound, envs.ErrNotDirectory: // It is gone already.
		case envs.ErrNotEmpty: // It holds something that is to stay.
		default:
			u.changes.report(envs.Change{Path: p, Err: err})
		}
	}
}
