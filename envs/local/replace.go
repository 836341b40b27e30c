package local

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
)

// replaceOptions adjusts a replacement.
type replaceOptions struct {
	// mode is the file's new mode. With keepMode a file keeps its own instead, and a new
	// one gets the permissions of mode less the umask.
	mode     fs.FileMode
	keepMode bool
	// modTime, unless zero, is the file's new time.
	modTime time.Time
	// evenReadOnly replaces a file whose permissions forbid writing.
	evenReadOnly bool
	// onlyIf, unless nil, is what the path must still hold at the commit.
	onlyIf *envs.Condition
	// describe asks a commit under a condition to say what it has stored.
	describe bool
}

// A replacement gives a file new content. It is the one way in which Write and Unpack do so,
// whatever the size.
//
// The content first goes into a draft, so the file is not touched until all of it has
// arrived. The draft is then renamed over the file or, where that would lose something
// or cannot work, copied over it.
type replacement struct {
	replaceOptions
	fsys namespace
	path string
	// inTree says that the file is an entry of a tree, not one that the caller has named.
	// An entry replaces a link or an empty directory. It parts from its other hard links, which
	// may lie outside the tree. It is not synced to disk: for a tree, that would take most of the time.
	inTree bool
	// old is what path holds, or nil.
	old fs.FileInfo
	// tempDir takes the draft if the file's own directory takes no new files.
	tempDir string
	// condition is nil unless the options have one.
	condition *condition
	// stored is what a commit has left at path, if the options ask for that.
	stored *envs.Stored
}

// replaceFile prepares to replace the regular file that path leads to, or to create it.
func (e *env) replaceFile(ctx context.Context, path string, opts replaceOptions) (*replacement, error) {
	if err := checkFileName(path); err != nil {
		return nil, err
	}
	path, old, err := followLinks(path)
	if err != nil {
		return nil, err
	}
	if old != nil && !old.Mode().IsRegular() {
		return nil, notRegular(old)
	}
	if old != nil && !opts.evenReadOnly {
		// A rename would get around the file's permissions.
		if err := checkWritable(path); err != nil {
			return nil, err
		}
	}
	r := e.newReplacement(ctx, wholeFileSystem{}, path, opts)
	r.old = old
	return r, nil
}

func (e *env) newReplacement(ctx context.Context, fsys namespace, path string, opts replaceOptions) *replacement {
	r := &replacement{replaceOptions: opts, fsys: fsys, path: path, tempDir: e.Info().TempDir}
	if opts.onlyIf != nil {
		r.condition = e.newCondition(ctx, *opts.onlyIf, fsys, path)
	}
	return r
}

// replaceEntry prepares to replace whatever has a name in a directory of a tree.
func (e *env) replaceEntry(ctx context.Context, dir *os.Root, name string, opts replaceOptions) *replacement {
	r := e.newReplacement(ctx, dir, name, opts)
	r.inTree = true
	r.old = r.current()
	return r
}

// current returns what the path holds now, or nil.
func (r *replacement) current() fs.FileInfo {
	stat, err := r.fsys.Lstat(r.path)
	if err != nil {
		return nil
	}
	return stat
}

func (r *replacement) replacesFile() bool { return r.old != nil && r.old.Mode().IsRegular() }

// followsUmask reports whether the file is to keep the mode with which its draft is created.
func (r *replacement) followsUmask() bool { return r.keepMode && !r.replacesFile() }

// run gives the file the content that fill writes.
func (r *replacement) run(fill func(*os.File) error) error {
	draft, err := r.newDraft()
	if err != nil {
		return err
	}
	defer draft.discard()
	if err := fill(draft.File); err != nil {
		return err
	}
	return r.commit(draft)
}

func (r *replacement) newDraft() (*draft, error) {
	mode := fs.FileMode(0o600)
	if r.followsUmask() {
		mode = r.mode.Perm()
	}
	return r.placeDraft(func(fsys namespace, dir string) (*draft, error) {
		return newDraft(fsys, dir, filepath.Base(r.path), mode)
	})
}

// placeDraft calls open with the directory in which the draft belongs. Missing parents are
// not made until the commit, so that a failure leaves none behind.
func (r *replacement) placeDraft(open func(fsys namespace, dir string) (*draft, error)) (*draft, error) {
	dir := "."
	if !r.inTree {
		dir, _ = splitPath(r.path)
		dir = nearestExisting(dir)
	}
	draft, err := open(r.fsys, dir)
	kind := envs.KindOf(err)
	if !r.replacesFile() || kind != envs.ErrPermissionDenied && kind != envs.ErrNotFound {
		return draft, err
	}

	// The directory takes no new files: it is read-only, or part of /proc.
	draft, err = open(wholeFileSystem{}, r.tempDir)
	if err != nil {
		return nil, err
	}
	draft.elsewhere = true
	return draft, nil
}

// commit puts a full draft in place, unless there is a condition that does not hold.
func (r *replacement) commit(draft *draft) error {
	if r.condition == nil {
		return r.put(draft)
	}
	// What takes time is done before the lock is taken.
	if r.describe {
		digest, err := digestOf(r.condition.ctx, draft.File)
		if err != nil {
			return err
		}
		r.stored = &envs.Stored{Digest: digest}
	}
	if !r.inTree {
		if err := draft.Sync(); err != nil {
			return err
		}
	}
	if !r.inTree && r.onlyIf.Absent {
		if err := makeParents(r.path); err != nil {
			return err
		}
	}
	err := r.condition.hold(func(old fs.FileInfo) error {
		r.old = old
		return r.put(draft)
	})
	if err != nil {
		r.stored = nil
	}
	return err
}

// settle is the last thing that is done to the content of a file that is stored under a condition.
func (r *replacement) settle(file *os.File) error {
	if r.modTime.IsZero() && r.old != nil {
		if err := r.condition.outdate(file, r.old); err != nil {
			return err
		}
	}
	if !r.describe {
		return nil
	}
	stat, err := file.Stat()
	if err != nil {
		return err
	}
	r.stored.Info = fileInfoIn(r.fsys, r.path, stat)
	return nil
}

func (r *replacement) put(draft *draft) error {
	if !r.prepareRename(draft) {
		return r.overwrite(draft.File)
	}
	if err := r.setAttributes(draft); err != nil {
		return err
	}
	err := r.rename(draft)
	if r.replacesFile() && isMountPoint(err) {
		return r.overwrite(draft.File)
	}
	return err
}

// prepareRename gives the draft what it can of the old file's ownership, and reports
// whether it is to be renamed over that file.
func (r *replacement) prepareRename(draft *draft) bool {
	switch {
	case draft.elsewhere:
		return false
	case !r.replacesFile():
		return true
	case !r.inTree:
		return canReplaceByRename(draft.File, r.path, r.old)
	}
	// Only root can give a file away. For others the group is all that can stay.
	uid, gid := owner(r.old)
	if draft.Chown(int(uid), int(gid)) != nil {
		_ = draft.Chown(-1, int(gid))
	}
	return true
}

func (r *replacement) setAttributes(draft *draft) error {
	if !r.followsUmask() {
		mode := r.mode
		if r.keepMode {
			mode = r.old.Mode()
		}
		if err := draft.Chmod(mode & permissionBits); err != nil {
			return err
		}
	}
	if r.modTime.IsZero() {
		return nil
	}
	err := setModTime(draft.File, draft.fsys, draft.path, r.modTime)
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, errors.ErrUnsupported) {
		return nil // The file system keeps times of its own.
	}
	return err
}

func (r *replacement) rename(draft *draft) error {
	if r.condition != nil {
		if err := r.settle(draft.File); err != nil {
			return err
		}
		return r.condition.replaceWith(draft.path, r.old)
	}
	rename := func() error { return draft.renameTo(r.path) }
	if r.inTree {
		return renameOverEmptyDir(r.fsys, r.path, rename)
	}
	if err := draft.Sync(); err != nil {
		return err
	}
	if r.old == nil {
		if err := makeParents(r.path); err != nil {
			return err
		}
	}
	return rename()
}

// renameOverEmptyDir calls rename. If that fails because name is an empty directory, it
// removes the directory and calls rename again.
func renameOverEmptyDir(in namespace, name string, rename func() error) error {
	renameErr := rename()
	if renameErr == nil {
		return nil
	}
	if stat, err := in.Lstat(name); err != nil || !stat.IsDir() {
		return renameErr
	}
	if err := in.Remove(name); err != nil {
		return fault.New(envs.ErrIsDirectory, "a directory that is not empty is in its way")
	}
	return rename()
}

// isMountPoint reports whether a rename failed because something is mounted on its target.
func isMountPoint(renameErr error) bool {
	return errors.Is(renameErr, syscall.EBUSY) || errors.Is(renameErr, syscall.EXDEV)
}
