package local

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/envs/internal/pack"
)

// conditionFor returns what an entry of a tree must hold, or nil if anything will do.
func conditionFor(opts envs.UnpackOptions, entry string) *envs.Condition {
	if opts.If == nil {
		return nil
	}
	want, ok := opts.If[entry]
	if !ok {
		return &envs.Condition{Absent: true}
	}
	return &want
}

// withSource adds the source's entry, of which size bytes were read, to what was stored. It returns nil for nil.
func withSource(stored *envs.Stored, entry pack.Entry, size int64) *envs.Stored {
	if stored == nil {
		return nil
	}
	stored.Source = envs.FileInfo{
		Name:    path.Base(entry.Path),
		Size:    size + int64(len(entry.Target)),
		Mode:    entry.Mode,
		ModTime: encodableTime(entry.ModTime),
		UID:     entry.UID,
		Target:  entry.Target,
	}
	return stored
}

// checkRoot fails unless the open root of a conditional unpacking is the one that its caller has seen.
func (u *treeUnpacker) checkRoot(ctx context.Context) error {
	want, ok := u.opts.If["."]
	if !ok || want.Absent {
		return nil
	}
	_, err := u.env.newCondition(ctx, want, u.root, ".").check(".")
	return err
}

// storeDirIf is storeDir under a condition. The directory gets its mode at once, to show what it is left with.
func (u *treeUnpacker) storeDirIf(c *condition, entry pack.Entry) (*envs.Stored, error) {
	name := c.path
	stat, err := lstatOrNil(u.parent, name)
	if err != nil {
		return nil, err
	}
	// Nothing is lost if a directory is there already, as long as that keeps its mode.
	if stat == nil || !stat.IsDir() || !c.want.Absent {
		err := c.hold(func(old fs.FileInfo) error { return u.makeDirOver(c, old, entry) })
		if err != nil {
			return nil, err
		}
	}
	stat, err = u.parent.Lstat(name)
	if err != nil {
		return nil, err
	}
	if !stat.IsDir() {
		return nil, errChanged
	}
	u.dirs = append(u.dirs, pack.Entry{Path: entry.Path, Mode: stat.Mode(), ModTime: entry.ModTime})
	return &envs.Stored{Info: fileInfoIn(u.parent, name, stat)}, nil
}

// makeDirOver makes the locked path, which holds old, a directory with the entry's mode.
func (u *treeUnpacker) makeDirOver(c *condition, old fs.FileInfo, entry pack.Entry) error {
	isNew := old == nil || !old.IsDir()
	if isNew && old != nil {
		if err := c.remove(old); err != nil {
			return err
		}
	}
	if isNew {
		err := u.parent.Mkdir(c.path, entry.Mode.Perm()|0o700)
		if errors.Is(err, fs.ErrExist) {
			return nil // The caller sees what has appeared.
		}
		if err != nil {
			return err
		}
	}

	parent, err := u.parent.Lstat(".")
	if err != nil {
		return err
	}
	u.dirModes[path.Dir(entry.Path)] = parent.Mode()
	stat, err := u.parent.Lstat(c.path)
	if err != nil {
		return err
	}
	mode := u.dirMode(entry, stat.Mode(), isNew)
	if mode == stat.Mode() {
		return nil
	}
	err = u.parent.Chmod(c.path, mode&permissionBits)
	if errors.Is(err, fs.ErrPermission) {
		return nil // Another user's directory keeps its mode.
	}
	return err
}

// linkIf renames the new link at fresh to the condition's path.
func linkIf(c *condition, fresh string) (*envs.Stored, error) {
	stat, err := c.fsys.Lstat(fresh)
	if err != nil {
		return nil, err
	}
	info := fileInfoIn(c.fsys, fresh, stat)
	info.Name = c.path
	err = c.hold(func(old fs.FileInfo) error { return c.replaceWith(fresh, old) })
	if err != nil {
		return nil, err
	}
	return &envs.Stored{Info: info}, nil
}

// removeAllIf is removeAll under conditions. It reports every path, and one that is gone already as deleted.
func (u *treeUnpacker) removeAllIf(ctx context.Context, paths []string) {
	for _, p := range slices.Backward(paths) {
		if ctx.Err() != nil {
			return
		}
		err := u.removeIf(ctx, p)
		if err == nil || isMissing(err) || errors.Is(err, errVanished) {
			u.changes.report(envs.Change{Path: p, Action: envs.ActionDeleted})
			continue
		}
		u.changes.report(envs.Change{Path: p, Err: err})
	}
}

func (u *treeUnpacker) removeIf(ctx context.Context, entry string) error {
	if !isWithinTree(pack.Entry{Path: entry}) {
		return fault.New(envs.ErrInvalid, "%q is not within the tree", entry)
	}
	if err := pathStyle.Check(entry); err != nil {
		return err
	}
	// Opening the parent would create it.
	if _, err := u.root.Lstat(entry); err != nil {
		return err
	}
	if err := u.openParent(path.Dir(entry)); err != nil {
		return err
	}
	c := u.env.newCondition(ctx, *conditionFor(u.opts, entry), u.parent, path.Base(entry))
	return c.hold(c.removeAny)
}
