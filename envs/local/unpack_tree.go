package local

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/envs/internal/hostpath"
	"github.com/awf/awf/envs/internal/memlimit"
	"github.com/awf/awf/envs/internal/pack"
)

// permissionBits is the part of a mode that chmod sets.
const permissionBits = fs.ModePerm | fs.ModeSetuid | fs.ModeSetgid | fs.ModeSticky

// treeUnpacker stores the entries of a stream in a directory. It works through an
// [os.Root], so no path or link in the stream can lead outside.
type treeUnpacker struct {
	env     *env
	stream  *pack.Reader
	changes *changeReporter
	opts    envs.UnpackOptions

	root *os.Root
	// parent is the directory of the current entry, at parentPath. It stays open
	// because the next entry is usually in it too.
	parent     *os.Root
	parentPath string
	// parentFile, unless nil, is the parent too, for the calls that an [os.Root] lacks.
	parentFile *os.File
	// restoreParent, unless nil, gives the parent back the mode that it had when it was opened.
	restoreParent func()
	// dirs holds the directories stored so far. They get their modes and times last, because
	// until then they must be writable, and each new entry changes their time.
	dirs []pack.Entry
	// dirModes holds the same directories' modes, by path.
	dirModes map[string]fs.FileMode
	// failed holds the directories that could not be stored, and those beneath them.
	failed map[string]bool
	// rootIsNew says that the root did not exist.
	rootIsNew bool
	// newDirs holds the stored directories that did not exist.
	newDirs map[string]bool
	// needsDrafts says that a file without a name has failed, so that no more are tried.
	needsDrafts bool
}

// run stores first and the rest of the stream under root, and then removes what the options
// name. The failure of one entry is reported, not returned. The caller must check the stream's Err.
func (u *treeUnpacker) run(ctx context.Context, root string, first pack.Entry) error {
	u.dirModes = map[string]fs.FileMode{}
	u.failed = map[string]bool{}
	u.newDirs = map[string]bool{}
	_, err := os.Stat(root)
	if isMissing(err) && u.opts.If != nil && !u.opts.If["."].Absent {
		return errVanished
	}
	if err != nil {
		u.rootIsNew = true
		if err := os.MkdirAll(root, 0o777); err != nil {
			return err
		}
	}

	u.root, err = os.OpenRoot(root)
	if err != nil {
		return err
	}
	defer u.root.Close()
	defer u.setDirAttributes()
	defer u.closeParent()

	if u.opts.If != nil {
		if err := u.checkRoot(ctx); err != nil {
			return err
		}
		u.removeAllIf(ctx, u.opts.Remove)
	}
	if err := u.storeAll(ctx, first); err != nil {
		return err
	}
	if u.stream.Err() == nil && u.opts.If == nil {
		u.removeAll(ctx, u.opts.Remove)
	}
	return fault.Done(ctx)
}

func (u *treeUnpacker) storeAll(ctx context.Context, first pack.Entry) error {
	var dirBudget memlimit.Budget
	for entry, more := first, true; more; entry, more = u.stream.Next() {
		// The failure of a directory stands for all that it holds.
		belowFailure := u.failed[path.Dir(entry.Path)]
		var change envs.Change
		if !belowFailure {
			change = u.store(ctx, entry)
		}
		if entry.Mode.IsDir() && (belowFailure || change.Err != nil && change.Path == entry.Path) {
			u.failed[entry.Path] = true
		}

		// A file that could not be stored has left its content unread.
		err := u.stream.Skip()
		if u.stream.Err() != nil {
			return err
		}
		if entry.Mode.IsDir() && dirBudget.Spend(entry.Path) != nil {
			return fault.New(envs.ErrTooLarge, "the tree has too many directories: copy it in parts")
		}
		isQuietRoot := u.opts.If != nil && change.Path == "." && change.Err == nil
		if !belowFailure && !isQuietRoot {
			u.changes.report(change)
		}
	}
	return nil
}

// store puts the stream's current entry in place, and returns the outcome.
func (u *treeUnpacker) store(ctx context.Context, entry pack.Entry) envs.Change {
	if !entry.Mode.IsRegular() {
		// It has no content, but its end says whether the source could read it.
		if err := u.stream.Skip(); err != nil {
			return envs.Change{Path: entry.Path, Err: err}
		}
	}
	if !isWithinTree(entry) {
		err := fault.New(envs.ErrInvalid, "the stream names %q, which is not within the tree", entry.Path)
		return envs.Change{Path: ".", Err: err}
	}
	if err := checkEntryName(u.root.Name(), entry.Path); err != nil {
		return envs.Change{Path: entry.Path, Err: err}
	}
	if err := u.openParent(path.Dir(entry.Path)); err != nil {
		return envs.Change{Path: entry.Path, Err: err}
	}

	name := path.Base(entry.Path)
	change := envs.Change{Path: entry.Path}
	want := conditionFor(u.opts, entry.Path)
	switch kind := fileKind(entry.Mode); {
	case kind == envs.KindFile:
		return u.storeFile(ctx, name, entry)
	case kind == envs.KindDir && (want == nil || entry.Path == "." && u.rootIsNew):
		change.Err = u.storeDir(name, entry)
	case entry.Path == ".": // The root of a conditional unpacking stays as it is.
	case kind == envs.KindDir:
		change.Stored, change.Err = u.storeDirIf(u.env.newCondition(ctx, *want, u.parent, name), entry)
	case kind == envs.KindSymlink:
		change.Stored, change.Err = u.storeLink(ctx, name, entry)
	default:
		change.Action = envs.ActionSkipped
		change.Err = fault.New(envs.ErrUnsupported, "a %s is not copied", kind)
	}
	change.Stored = withSource(change.Stored, entry, 0)
	return change
}

// isWithinTree reports whether an entry is the root directory, or has a clean path beneath it.
func isWithinTree(entry pack.Entry) bool {
	if entry.Path == "." {
		return entry.Mode.IsDir()
	}
	return hostpath.IsLocal(entry.Path) && path.Clean(entry.Path) == entry.Path
}

// openParent makes u.parent the directory dir, which it creates if need be.
func (u *treeUnpacker) openParent(dir string) error {
	if u.parent != nil && u.parentPath == dir {
		return nil
	}
	// Going down from the present parent spares opening each directory above it again.
	from, rest := u.root, dir
	if below, ok := strings.CutPrefix(dir, u.parentPath+"/"); ok && u.parent != nil {
		from, rest = u.parent, below
	}
	next, err := openDirWithin(from, rest)
	u.closeParent()
	u.parent = next
	u.parentPath = dir
	if err == nil && u.opts.If != nil {
		// The stream need not hold the directories above an entry, which would make them writable.
		u.restoreParent = borrowDir(u.parent)
	}
	return err
}

// openDirWithin opens a directory of a tree, which it creates if need be. It follows no link,
// not even one that stays within the tree: that would lead to another entry's files.
func openDirWithin(tree *os.Root, dir string) (*os.Root, error) {
	current := tree
	for name := range strings.SplitSeq(dir, "/") {
		next, err := openSubdir(current, name)
		if current != tree {
			current.Close()
		}
		if err != nil {
			return nil, err
		}
		current = next
	}
	return current, nil
}

func openSubdir(parent *os.Root, name string) (*os.Root, error) {
	stat, err := parent.Lstat(name)
	if errors.Is(err, fs.ErrNotExist) {
		err = parent.Mkdir(name, 0o777)
	} else if err == nil && !stat.IsDir() {
		err = fault.New(envs.ErrNotDirectory, "a %s is in its path", fileKind(stat.Mode()))
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	return parent.OpenRoot(name)
}

func (u *treeUnpacker) closeParent() {
	if u.restoreParent != nil {
		u.restoreParent()
		u.restoreParent = nil
	}
	if u.parentFile != nil {
		u.parentFile.Close()
		u.parentFile = nil
	}
	if u.parent != nil {
		u.parent.Close()
		u.parent = nil
	}
}

// storeLink makes the link under a temporary name, and renames it to name.
func (u *treeUnpacker) storeLink(ctx context.Context, name string, entry pack.Entry) (*envs.Stored, error) {
	if err := checkCanSymlink(); err != nil {
		return nil, err
	}
	// A link cannot be locked, so an empty draft reserves the temporary name.
	draft, err := newDraft(u.parent, ".", name, 0o600)
	if err != nil {
		return nil, err
	}
	defer draft.discard()
	link := draft.path + "l"
	_ = u.parent.Remove(link) // A writer that was killed may have left one.

	if err := u.parent.Symlink(entry.Target, link); err != nil {
		return nil, err
	}
	setLinkTime(u.parent, link, entry.ModTime)
	var stored *envs.Stored
	if want := conditionFor(u.opts, entry.Path); want != nil {
		stored, err = linkIf(u.env.newCondition(ctx, *want, u.parent, name), link)
	} else {
		err = renameOverEmptyDir(u.parent, name, func() error { return u.parent.Rename(link, name) })
	}
	if err != nil {
		_ = u.parent.Remove(link)
	}
	return stored, err
}

// removeAll deletes the entries at paths, in which each directory comes before what it holds.
func (u *treeUnpacker) removeAll(ctx context.Context, paths []string) {
	// What the system cannot hold is not there, and could be taken for something that is.
	paths = slices.DeleteFunc(slices.Clone(paths), func(p string) bool { return pathStyle.Check(p) != nil })
	for _, p := range paths {
		if stat, err := u.root.Lstat(p); err == nil && stat.IsDir() {
			grantOwnerAccess(u.root, p, stat.Mode()) // If this fails, its entries report the failure.
		}
	}

	for _, p := range slices.Backward(paths) {
		if ctx.Err() != nil {
			return
		}
		err := removeIn(u.root, p)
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
