package local

import (
	"errors"
	"fmt"
	"hash/fnv"
	"io/fs"
	"os"
	"sync"

	"github.com/awf/awf/internal/disk"
)

// A draft is the temporary file of an atomic write.
//
// Its name follows from its destination, and its writer holds a lock on it. So
// one that a SIGKILL left behind is found without reading the directory, and is
// swept away by the next write to the same file.
type draft struct {
	*os.File
	in      namespace
	path    string
	renamed bool
}

// namespace is an [os.Root], or anywhere.
type namespace interface {
	OpenFile(path string, flag int, mode fs.FileMode) (*os.File, error)
	Lstat(path string) (fs.FileInfo, error)
	Rename(from, to string) error
	Remove(path string) error
}

type anywhere struct{}

func (anywhere) OpenFile(path string, flag int, mode fs.FileMode) (*os.File, error) {
	return os.OpenFile(path, flag, mode)
}
func (anywhere) Lstat(path string) (fs.FileInfo, error) { return os.Lstat(path) }
func (anywhere) Rename(from, to string) error           { return os.Rename(from, to) }
func (anywhere) Remove(path string) error               { return os.Remove(path) }

// hostname is part of a draft's name because locks may not reach across hosts.
var hostname = sync.OnceValue(func() string {
	name, _ := os.Hostname()
	return name
})

// newDraft makes, in dir, the draft of a file that will be called name.
func newDraft(in namespace, dir, name string, mode fs.FileMode) (*draft, error) {
	id := fnv.New64a()
	id.Write([]byte(hostname() + "/" + name))
	for slot := 0; ; slot++ {
		d := &draft{in: in, path: fmt.Sprintf("%s/.awf-%016x-%d.tmp", dir, id.Sum64(), slot)}
		err := d.open(os.O_CREATE|os.O_EXCL, mode)
		if errors.Is(err, fs.ErrExist) && d.sweep() {
			err = d.open(os.O_CREATE|os.O_EXCL, mode)
		}
		if errors.Is(err, fs.ErrExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		// Another writer may sweep the file in the moment before it is locked.
		// Where locks do not work at all, nobody sweeps.
		if locked, err := disk.TryLock(d.File); err != nil || locked && d.stillNamed() {
			return d, nil
		}
		d.Close()
	}
}

func (d *draft) open(flag int, mode fs.FileMode) (err error) {
	d.File, err = d.in.OpenFile(d.path, flag|os.O_RDWR|openNoWait|openNoFollow, mode)
	return err
}

// sweep removes the draft that has d's name, if its writer is dead.
func (d *draft) sweep() (removed bool) {
	if d.open(0, 0) != nil {
		return false
	}
	defer d.Close()
	locked, _ := disk.TryLock(d.File)
	return locked && d.stillNamed() && d.in.Remove(d.path) == nil
}

func (d *draft) stillNamed() bool {
	opened, err := d.Stat()
	if err != nil {
		return false
	}
	named, err := d.in.Lstat(d.path)
	return err == nil && os.SameFile(opened, named)
}

func (d *draft) renameTo(path string) error {
	err := d.in.Rename(d.path, path)
	d.renamed = err == nil
	return err
}

// discard closes the draft, and removes it unless it was renamed.
func (d *draft) discard() {
	if !d.renamed {
		_ = d.in.Remove(d.path) // else the next write sweeps it
	}
	d.Close()
}
