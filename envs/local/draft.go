package local

import (
	"errors"
	"fmt"
	"hash/fnv"
	"io/fs"
	"os"
	"sync"
	"time"

	"github.com/awf/awf/internal/disk"
)

// A draft is the temporary file of an atomic write.
//
// Its name follows from its destination, and its writer holds a lock on it. So
// one that a SIGKILL left behind is found without reading the directory, and is
// removed by the next write to the same file.
type draft struct {
	*os.File
	// path is the draft's own, within fsys.
	fsys namespace
	path string
	// elsewhere says that the draft is not beside its destination, and cannot be renamed to it.
	elsewhere bool
	// keep stops discard from removing what is at path.
	keep bool
}

// A namespace resolves paths. It is an [os.Root], which they cannot leave, or wholeFileSystem.
type namespace interface {
	OpenFile(path string, flag int, mode fs.FileMode) (*os.File, error)
	Lstat(path string) (fs.FileInfo, error)
	Readlink(path string) (string, error)
	Rename(from, to string) error
	Remove(path string) error
	Chtimes(path string, accessed, modified time.Time) error
}

// wholeFileSystem resolves paths as package os does.
type wholeFileSystem struct{}

func (wholeFileSystem) OpenFile(path string, flag int, mode fs.FileMode) (*os.File, error) {
	return openPath(path, flag, mode)
}
func (wholeFileSystem) Lstat(path string) (fs.FileInfo, error) { return lstatPath(path) }
func (wholeFileSystem) Readlink(path string) (string, error)   { return readlink(path) }
func (wholeFileSystem) Rename(from, to string) error           { return os.Rename(from, to) }
func (wholeFileSystem) Remove(path string) error               { return removePath(path) }
func (wholeFileSystem) Chtimes(path string, accessed, modified time.Time) error {
	return os.Chtimes(path, accessed, modified)
}

// hostname is part of a draft's name because locks may not reach across hosts.
var hostname = sync.OnceValue(func() string {
	name, _ := os.Hostname()
	return name
})

// newDraft makes, in dir, the draft of a file that will be called name. Writers of the
// same file take numbered slots. The caller must call discard.
func newDraft(fsys namespace, dir, name string, mode fs.FileMode) (*draft, error) {
	id := fnv.New64a()
	id.Write([]byte(hostname() + "/" + name))
	for slot := 0; ; slot++ {
		d := &draft{fsys: fsys, path: fmt.Sprintf("%s/.awf-%016x-%d.tmp", dir, id.Sum64(), slot)}
		created, err := d.create(mode)
		if err != nil {
			return nil, err
		}
		if created {
			return d, nil
		}
	}
}

// create makes and locks a new file at d's path, unless another writer has that path.
func (d *draft) create(mode fs.FileMode) (created bool, err error) {
	err = d.open(os.O_CREATE|os.O_EXCL, mode)
	if errors.Is(err, fs.ErrExist) && d.removeIfAbandoned() {
		err = d.open(os.O_CREATE|os.O_EXCL, mode)
	}
	if errors.Is(err, fs.ErrExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}

	locked, err := disk.TryLock(d.File)
	if err != nil {
		return true, nil // Where locks do not work, no other writer can take it for abandoned.
	}
	// Another writer may have taken it for abandoned in the moment before it was locked.
	if locked && d.isStillAtPath() {
		return true, nil
	}
	d.Close()
	return false, nil
}

func (d *draft) open(flag int, mode fs.FileMode) (err error) {
	d.File, err = d.fsys.OpenFile(d.path, flag|os.O_RDWR|openNoWait|openNoFollow, mode)
	return err
}

// removeIfAbandoned removes the file at d's path, if no writer holds its lock.
func (d *draft) removeIfAbandoned() (removed bool) {
	if d.open(0, 0) != nil {
		return false
	}
	defer d.Close()
	locked, _ := disk.TryLock(d.File)
	return locked && d.isStillAtPath() && d.fsys.Remove(d.path) == nil
}

// isStillAtPath reports whether d's path still leads to the file that d has open.
func (d *draft) isStillAtPath() bool {
	opened, err := d.Stat()
	if err != nil {
		return false
	}
	named, err := d.fsys.Lstat(d.path)
	return err == nil && os.SameFile(opened, named)
}

func (d *draft) renameTo(path string) error {
	err := renameIn(d.fsys, d.path, path)
	d.keep = err == nil
	return err
}

// discard closes the draft, and removes it unless it was renamed or is to be kept.
func (d *draft) discard() {
	if !d.keep && d.isStillAtPath() {
		_ = d.fsys.Remove(d.path) // If this fails, the next write removes it.
	}
	d.Close()
}
