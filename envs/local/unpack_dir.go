package local

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/envs/internal/pack"
)

// storeDir makes name a directory in which entries can be stored. It gets its mode and time later.
func (u *treeUnpacker) storeDir(name string, entry pack.Entry) error {
	isNew, err := u.ensureDir(name, entry.Mode.Perm()|0o700)
	if err != nil {
		return err
	}
	stat, err := u.parent.Lstat(name)
	if err != nil {
		return err
	}
	grantOwnerAccess(u.parent, name, stat.Mode())

	isNew = isNew || entry.Path == "." && u.rootIsNew
	mode := u.dirMode(entry, stat.Mode(), isNew)
	u.newDirs[entry.Path] = isNew
	u.dirModes[entry.Path] = mode
	u.dirs = append(u.dirs, pack.Entry{Path: entry.Path, Mode: mode, ModTime: entry.ModTime})
	return nil
}

// dirMode returns the mode that a directory, which has the mode current, is to end up with.
func (u *treeUnpacker) dirMode(entry pack.Entry, current fs.FileMode, isNew bool) fs.FileMode {
	switch {
	case !isNew && (u.opts.NoPerms || entry.Path == "."):
		// The root may be a home directory, and sshd refuses logins by key if others can write to that.
		return current
	case u.opts.NoPerms:
		return current &^ (fs.ModePerm &^ entry.Mode)
	case entry.Path == ".":
		return entry.Mode | current&fs.ModeSetgid
	}
	// The set-group-id bit is inherited, so that all in a shared directory gets the shared group.
	return entry.Mode | current&u.dirModes[path.Dir(entry.Path)]&fs.ModeSetgid
}

// ensureDir makes name a directory, unless it is one.
func (u *treeUnpacker) ensureDir(name string, perm fs.FileMode) (isNew bool, err error) {
	stat, err := u.parent.Lstat(name)
	switch {
	case err != nil:
	case stat.IsDir():
		return false, nil
	case !u.opts.Replace:
		return false, fault.New(envs.ErrNotDirectory, "a %s is in the way of this directory", fileKind(stat.Mode()))
	default:
		if err := u.parent.Remove(name); err != nil {
			return false, err
		}
	}

	err = u.parent.Mkdir(name, perm)
	if errors.Is(err, fs.ErrExist) {
		// Another copy has just made it.
		if stat, statErr := u.parent.Lstat(name); statErr == nil && stat.IsDir() {
			return false, nil
		}
	}
	return err == nil, err
}

// grantOwnerAccess lets the owner of a directory, whose mode is given, read, change and enter
// it, and reports whether that changed the mode. If it fails, what needs the access reports why.
func grantOwnerAccess(in *os.Root, dir string, mode fs.FileMode) (changed bool) {
	if mode&0o700 == 0o700 {
		return false
	}
	err := in.Chmod(dir, mode&permissionBits|0o700)
	return err == nil
}

// setDirAttributes gives the stored directories their times and modes. It does each one
// before its parent, whose new mode may forbid entering. Another user's directory keeps both.
func (u *treeUnpacker) setDirAttributes() {
	for _, dir := range slices.Backward(u.dirs) {
		_ = u.root.Chtimes(dir.Path, time.Time{}, dir.ModTime)

		stat, err := u.root.Lstat(dir.Path)
		if err != nil || !stat.IsDir() || stat.Mode() == dir.Mode {
			continue
		}
		err = u.root.Chmod(dir.Path, dir.Mode&permissionBits)
		if err != nil && !errors.Is(err, fs.ErrPermission) {
			u.changes.report(envs.Change{Path: dir.Path, Err: err})
		}
	}
}
