package local

import (
	"cmp"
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

// unpacker stores entries below a root that they cannot leave.
type unpacker struct {
	root    *os.Root
	stream  *pack.Reader
	report  func(envs.Change)
	replace bool

	parent     *os.Root // the last entry's directory, which is usually the next one's
	parentPath string
	// dirs get their modes and times last: until then they must be writable, and change.
	dirs []pack.Entry
}

func unpackTree(ctx context.Context, stream *pack.Reader, root string, entry pack.Entry, opts envs.UnpackOptions, report func(envs.Change)) error {
	existing, err := os.Stat(root)
	if err != nil {
		err = os.MkdirAll(root, 0o777)
	} else if existing.IsDir() && entry.Path == "." {
		entry.Mode = existing.Mode() // it may be a home, whose mode sshd minds
	}
	u := unpacker{stream: stream, report: report, replace: opts.Replace}
	if err == nil {
		u.root, err = os.OpenRoot(root)
	}
	if err != nil {
		return err
	}
	defer u.root.Close()
	defer u.finishDirs()
	defer u.leaveParent()
	var budget memlimit.Budget
	for more := true; more; entry, more = stream.Next() {
		change := u.store(entry)
		if _, err := stream.Finish(io.Discard); stream.Err() != nil {
			return err
		} else if entry.Mode.IsDir() && budget.Spend(entry.Path) != nil {
			return fault.New(envs.ErrTooLarge, "the tree has too many directories: copy it in parts")
		}
		report(change)
	}
	if stream.Err() == nil {
		u.remove(ctx, opts.Remove)
	}
	return fault.Done(ctx)
}

func (u *unpacker) store(entry pack.Entry) envs.Change {
	change := envs.Change{Path: entry.Path}
	if !entry.Mode.IsRegular() {
		if _, change.Err = u.stream.Finish(io.Discard); change.Err != nil {
			return change
		}
	}
	if !filepath.IsLocal(entry.Path) || path.Clean(entry.Path) != entry.Path || entry.Path == "." && !entry.Mode.IsDir() {
		return envs.Change{Path: ".", Err: fault.New(envs.ErrInvalid, "the stream names %q, which is not within the tree", entry.Path)}
	}
	dir, name := path.Dir(entry.Path), path.Base(entry.Path)
	if change.Err = u.enter(dir); change.Err != nil {
		return change
	}
	switch entry.Mode.Type() {
	case 0:
		change.Size, change.Err = u.storeFile(name, entry)
	case fs.ModeDir:
		change.Err = u.storeDir(name, entry)
	case fs.ModeSymlink:
		change.Err = u.storeLink(name, entry)
	default:
		change.Action, change.Err = envs.ActionSkipped, fault.New(envs.ErrUnsupported, "a %s is not copied", envs.FileInfo{Mode: entry.Mode}.Kind())
	}
	return change
}

func (u *unpacker) enter(dir string) (err error) {
	if u.parent != nil && u.parentPath == dir {
		return nil
	}
	u.leaveParent()
	if u.parent, err = u.root.OpenRoot(dir); errors.Is(err, fs.ErrNotExist) && u.root.MkdirAll(dir, 0o777) == nil {
		u.parent, err = u.root.OpenRoot(dir)
	}
	u.parentPath = dir
	return err
}

func (u *unpacker) leaveParent() {
	if u.parent != nil {
		u.parent.Close()
		u.parent = nil
	}
}

// storeFile does not sync: for a tree, that would take most of the time.
func (u *unpacker) storeFile(name string, entry pack.Entry) (size int64, err error) {
	draft, err := newDraft(u.parent, ".", name, 0o600)
	if err != nil {
		return 0, err
	}
	defer draft.discard()
	if size, err = u.stream.Finish(draft.File); err != nil {
		return size, err
	}
	if err := cmp.Or(draft.Chmod(entry.Mode&permissions), u.parent.Chtimes(draft.path, time.Time{}, entry.ModTime)); err != nil {
		return size, err
	}
	return size, u.overEmptyDir(name, func() error { return draft.renameTo(name) })
}

func (u *unpacker) storeLink(name string, entry pack.Entry) error {
	draft, err := newDraft(u.parent, ".", name, 0o600) // for a name that nobody else takes
	if err != nil {
		return err
	}
	defer draft.discard()
	link := draft.path + "l"
	_ = u.parent.Remove(link) // a killed writer's
	if err := u.parent.Symlink(entry.Target, link); err != nil {
		return err
	}
	setLinkTime(u.parent, link, entry.ModTime)
	if err = u.overEmptyDir(name, func() error { return u.parent.Rename(link, name) }); err != nil {
		_ = u.parent.Remove(link)
	}
	return err
}

// overEmptyDir tries a rename again after removing an empty directory in its way.
func (u *unpacker) overEmptyDir(name string, rename func() error) error {
	err := rename()
	if err == nil {
		return nil
	}
	if stat, statErr := u.parent.Lstat(name); statErr != nil || !stat.IsDir() {
		return err
	} else if u.parent.Remove(name) != nil {
		return fault.New(envs.ErrIsDirectory, "a directory that is not empty is in its way")
	}
	return rename()
}

func (u *unpacker) storeDir(name string, entry pack.Entry) error {
	stat, err := u.parent.Lstat(name)
	if err == nil && !stat.IsDir() {
		if !u.replace {
			return fault.New(envs.ErrNotDirectory, "a %s is in the way of this directory", envs.FileInfo{Mode: stat.Mode()}.Kind())
		} else if err := u.parent.Remove(name); err != nil {
			return err
		}
	}
	if err != nil || !stat.IsDir() {
		err = u.parent.Mkdir(name, 0o700)
	} else if stat.Mode()&0o700 != 0o700 {
		err = u.parent.Chmod(name, stat.Mode()&permissions|0o700)
	}
	if err == nil {
		u.dirs = append(u.dirs, pack.Entry{Path: entry.Path, Mode: entry.Mode, ModTime: entry.ModTime})
	}
	return err
}

func (u *unpacker) finishDirs() {
	for _, dir := range slices.Backward(u.dirs) {
		_ = u.root.Chtimes(dir.Path, time.Time{}, dir.ModTime) // another's directory keeps its own
		if stat, err := u.root.Lstat(dir.Path); err == nil && stat.IsDir() && stat.Mode() != dir.Mode {
			if err := u.root.Chmod(dir.Path, dir.Mode&permissions); err != nil {
				u.report(envs.Change{Path: dir.Path, Err: err})
			}
		}
	}
}

func (u *unpacker) remove(ctx context.Context, paths []string) {
	for _, p := range paths {
		if stat, err := u.root.Lstat(p); err == nil && stat.IsDir() && stat.Mode()&0o700 != 0o700 {
			_ = u.root.Chmod(p, stat.Mode()&permissions|0o700) // else its entries report the failure
		}
	}
	for _, p := range slices.Backward(paths) {
		if ctx.Err() != nil {
			return
		}
		switch err := u.root.Remove(p); envs.KindOf(err) {
		case "":
			u.report(envs.Change{Path: p, Action: envs.ActionDeleted})
		case envs.ErrNotEmpty, envs.ErrNotFound, envs.ErrNotDirectory:
		default:
			u.report(envs.Change{Path: p, Err: err})
		}
	}
}
