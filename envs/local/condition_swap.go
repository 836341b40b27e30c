package local

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
)

// writerPatience is how long a conditional change waits for programs to close the file that they are writing.
const writerPatience = 100 * time.Millisecond

// beforeSwap is a variable so that a test can edit a file just after the last check of it.
var beforeSwap = func() {}

// replaceWith renames fresh to the path, which is locked and holds old. After a failure fresh may be gone.
func (c *condition) replaceWith(fresh string, old fs.FileInfo) error {
	if old != nil && !old.IsDir() {
		return c.swapWith(fresh)
	}
	if old != nil {
		if err := c.remove(old); err != nil {
			return err
		}
	}
	beforeSwap()
	err := renameIfAbsent(c.fsys, fresh, c.path)
	if errors.Is(err, fs.ErrExist) {
		return errAppeared
	}
	return err
}

// swapWith exchanges fresh with what the path holds, and exchanges them again unless that is still as wanted.
func (c *condition) swapWith(fresh string) error {
	stored, err := c.fsys.Lstat(fresh)
	if err != nil {
		return err
	}
	aside := c.asidePath()
	if err := renameIn(c.fsys, fresh, aside); err != nil {
		return err
	}
	keep, err := c.swapFrom(aside, stored)
	if !keep {
		_ = c.fsys.Remove(aside) // If this fails, a sync names the file.
	}
	return err
}

// swapFrom does the work of swapWith. It reports whether it has left someone's edit at aside.
func (c *condition) swapFrom(aside string, stored fs.FileInfo) (keep bool, err error) {
	lease := c.awaitWriters()
	defer lease.release()
	if _, err := c.check(c.path); err != nil {
		return false, err
	}
	beforeSwap()
	err = exchange(c.fsys, aside, c.path)
	if errors.Is(err, errors.ErrUnsupported) {
		return false, renameIn(c.fsys, aside, c.path)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return false, errVanished
	}
	if err != nil {
		return false, err
	}

	refusal := c.checkAside(aside, lease)
	if refusal == nil {
		return false, nil
	}
	if exchange(c.fsys, aside, c.path) != nil {
		return true, errLeftAside(aside)
	}
	// The new file had the name for a moment, in which it may have been edited or replaced too.
	if back, err := c.fsys.Lstat(aside); err == nil && !isUntouched(stored, back) {
		return true, errLeftAside(aside)
	}
	return false, refusal
}

// remove deletes old, which the locked path holds. A directory must be empty.
func (c *condition) remove(old fs.FileInfo) error {
	if old.IsDir() {
		return c.removeDir()
	}
	lease := c.awaitWriters()
	defer lease.release()
	if _, err := c.check(c.path); err != nil {
		return err
	}
	beforeSwap()
	aside := c.asidePath()
	err := renameIn(c.fsys, c.path, aside)
	if errors.Is(err, fs.ErrNotExist) {
		return errVanished
	}
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return c.fsys.Remove(c.path) // A full disk may have no room for another name.
	}
	if err != nil {
		return err
	}

	refusal := c.checkAside(aside, lease)
	if refusal == nil {
		return c.fsys.Remove(aside)
	}
	if renameIfAbsent(c.fsys, aside, c.path) != nil {
		return errLeftAside(aside)
	}
	return refusal
}

// removeAny is remove for a path that may hold nothing.
func (c *condition) removeAny(old fs.FileInfo) error {
	if old == nil {
		return syscall.ENOENT
	}
	return c.remove(old)
}

func (c *condition) removeDir() error {
	// Remove would also delete a file that has just taken the directory's place.
	err := removeDirIn(c.fsys, c.path)
	switch {
	case errors.Is(err, fs.ErrExist):
		return errFilled
	case errors.Is(err, errNotDir):
		return errChanged
	case errors.Is(err, fs.ErrNotExist):
		return errVanished
	}
	return err
}

// checkAside checks what has just been taken from the path.
func (c *condition) checkAside(aside string, lease lease) error {
	if _, err := c.check(aside); err != nil {
		return err
	}
	if lease.isBroken() {
		return errChanged
	}
	return nil
}

// awaitWriters waits briefly until no program has the locked file open for writing, and then takes a lease
// on it if it can. Without one, a program that has opened the file could still write to it once it is gone.
func (c *condition) awaitWriters() lease {
	for wait := newBackoff(writerPatience); c.file != nil; {
		taken, err := takeLease(c.file)
		if !errors.Is(err, syscall.EAGAIN) || !wait.pause(c.ctx) {
			return taken
		}
	}
	return lease{}
}

// asidePath returns a new hidden path for what may turn out to be someone's edit. Unlike
// a draft, a file of such a name is never cleared away if its process is killed.
func (c *condition) asidePath() string {
	const maxStem = 200
	name := filepath.Base(c.path)
	stem := strings.ToValidUTF8(name[:min(len(name), maxStem)], "")
	return c.sibling(".awf-" + strings.ToLower(rand.Text()) + "-" + stem + ".old")
}

func errLeftAside(aside string) error {
	left := fault.New(envs.ErrExists, "it changed twice in a moment, and one version is left beside it as %s",
		filepath.Base(aside))
	return &envs.Error{Kind: envs.ErrChanged, Err: left}
}
