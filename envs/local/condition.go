package local

import (
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
)

// coarsestTick is more than the longest step of any file system's clock, which is FAT's two seconds.
const coarsestTick = 3 * time.Second

var (
	errChanged  = fault.New(envs.ErrChanged, "it has changed since it was last seen")
	errAppeared = fault.New(envs.ErrChanged, "it has been created since it was last looked for")
	errVanished = fault.New(envs.ErrChanged, "it has been removed since it was last seen")
	errLocked   = fault.New(envs.ErrChanged, "another program keeps it locked")
	errFilled   = fault.New(envs.ErrChanged, "the directory holds something that was not to be removed")
)

// A condition is an [envs.Condition] on one path. A change under it goes in three steps:
//
//  1. lock keeps other conditional changes away (condition_lock.go).
//  2. check compares the path with what is wanted.
//  3. replaceWith or remove makes the change, and undoes it if a program that knows nothing of
//     the lock has come between (condition_swap.go).
type condition struct {
	ctx  context.Context
	want envs.Condition
	fsys namespace
	path string
	// tempDir takes the lock file, if one is needed and cannot be beside the path.
	tempDir string
	// evenLocked changes a file that another program keeps locked, after a wait.
	evenLocked bool

	// file is the regular file at path while it is locked, or nil.
	file *os.File
	// hashed is the state in which the content was found right, if no edit can have kept that state.
	hashed fs.FileInfo
}

func (e *env) newCondition(ctx context.Context, want envs.Condition, fsys namespace, path string) *condition {
	return &condition{ctx: ctx, want: want, fsys: fsys, path: path, tempDir: e.Info().TempDir}
}

// validateCondition refuses a condition that says nothing, or contradicts itself. Nil is valid.
func validateCondition(want *envs.Condition) error {
	if want != nil && want.Absent == (want.Info != nil || want.Digest != nil) {
		return fault.New(envs.ErrInvalid, "a condition needs either Absent, or one or both of Info and Digest")
	}
	return nil
}

// hold locks the path, checks it, and calls change with what it holds, which may be nil.
func (c *condition) hold(change func(old fs.FileInfo) error) error {
	if err := validateCondition(&c.want); err != nil {
		return err
	}
	unlock, err := c.lock()
	if err != nil {
		return err
	}
	defer unlock()
	old, err := c.check(c.path)
	if err != nil {
		return err
	}
	return change(old)
}

// check returns what is at path, or nil, and fails unless that is what is wanted.
func (c *condition) check(path string) (fs.FileInfo, error) {
	stat, err := lstatOrNil(c.fsys, path)
	switch {
	case err != nil:
		return nil, err
	case stat == nil && c.want.Absent:
		return nil, nil
	case stat == nil:
		return nil, errVanished
	case c.want.Absent:
		return nil, errAppeared
	case c.want.Info != nil && !isStill(fileInfoIn(c.fsys, path, stat), *c.want.Info):
		return nil, errChanged
	case c.want.Digest != nil:
		return stat, c.checkContent(path, stat)
	}
	return stat, nil
}

func (c *condition) checkContent(path string, stat fs.FileInfo) error {
	if !stat.Mode().IsRegular() {
		return errChanged
	}
	if c.hashed != nil && isUntouched(c.hashed, stat) {
		return nil
	}
	// A file whose time is that of the present tick can be edited without getting another.
	settled := time.Since(stat.ModTime()).Abs() > coarsestTick

	file, err := c.fsys.OpenFile(path, os.O_RDONLY|openNoWait|openNoFollow, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return errVanished
	}
	if err != nil {
		return err
	}
	defer file.Close()
	digest, err := digestOf(c.ctx, file)
	if err != nil {
		return err
	}
	after, err := c.fsys.Lstat(path)
	if err != nil || digest != *c.want.Digest || !isUntouched(stat, after) {
		return errChanged
	}
	if settled {
		c.hashed = stat
	}
	return nil
}

// isStill compares a file with an earlier description of it, as [envs.Condition] says.
func isStill(now, seen envs.FileInfo) bool {
	switch {
	case now.Kind() == envs.KindSymlink:
		return seen.Kind() == envs.KindSymlink && now.Target == seen.Target
	case now.Mode != seen.Mode, seen.ID != envs.FileID{} && now.ID != seen.ID:
		return false
	}
	return now.Kind() == envs.KindDir || now.Size == seen.Size && now.ModTime.Equal(seen.ModTime)
}

// isUntouched reports whether two descriptions are of one file, with no sign of an edit between them.
func isUntouched(before, after fs.FileInfo) bool {
	return os.SameFile(before, after) && before.Size() == after.Size() && before.ModTime().Equal(after.ModTime())
}

// lstatOrNil returns what is at path, or nil if nothing is.
func lstatOrNil(fsys namespace, path string) (fs.FileInfo, error) {
	stat, err := fsys.Lstat(path)
	if isMissing(err) {
		return nil, nil
	}
	return stat, err
}

// isMissing reports whether err says that a path leads nowhere.
func isMissing(err error) bool {
	kind := envs.KindOf(err)
	return kind == envs.ErrNotFound || kind == envs.ErrNotDirectory
}

// digestOf returns the SHA-256 of all of a file, wherever its offset is.
func digestOf(ctx context.Context, file *os.File) (envs.Digest, error) {
	hasher := sha256.New()
	_, err := fault.Copy(ctx, hasher, io.NewSectionReader(file, 0, math.MaxInt64))
	return envs.Digest(hasher.Sum(nil)), err
}

// outdate gives a file that has just been written another time than old has, waiting for the clock's next
// tick if it must. Otherwise a second writer could take it for the old one: an inode's number can return.
func (c *condition) outdate(file *os.File, old fs.FileInfo) error {
	for wait := newBackoff(coarsestTick); ; {
		stat, err := file.Stat()
		if err != nil || !stat.ModTime().Equal(old.ModTime()) {
			return err
		}
		// Cutting a file to its own size sets its time, and is open to whoever may write to it.
		if !wait.pause(c.ctx) || file.Truncate(stat.Size()) != nil {
			return nil // The file system keeps no times, or the call is ending anyway.
		}
	}
}
