package local

import (
	"errors"
	"fmt"
	"hash/fnv"
	"io/fs"
	"os"
	"sync"

	"github.com/awf/awf/internal/flock"
)

// A draft is the temporary file of an atomic write.
//
// Its name follows from its destination, and its writer holds a lock on it. So
// one that a SIGKILL left behind is found without reading the directory, and is
// swept away by the next write to the same file.
type draft struct {
	*os.File
	renamed bool
}

// hostname is part of a draft's name because locks may not reach across hosts.
var hostname = sync.OnceValue(func() string {
	name, _ := os.Hostname()
	return name
})

func newDraft(dir, destination string, mode fs.FileMode) (*draft, error) {
	_, name := split(destination)
	id := fnv.New64a()
	id.Write([]byte(hostname() + "/" + name))
	for slot := 0; ; slot++ {
		path := fmt.Sprintf("%s/.awf-%016x-%d.tmp", dir, id.Sum64(), slot)
		sweep(path)
		file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, mode)
		if errors.Is(err, fs.ErrExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		// Another writer may sweep the file in the moment before it is locked.
		// Where locks do not work at all, nobody sweeps.
		if locked, err := flock.TryLock(file); err != nil || locked && stillNamed(file) {
			return &draft{File: file}, nil
		}
		file.Close()
	}
}

// sweep removes the draft at path if its writer is dead.
func sweep(path string) {
	file, err := os.OpenFile(path, os.O_RDWR|openNoWait|openNoFollow, 0)
	if err != nil {
		return
	}
	defer file.Close()
	if locked, _ := flock.TryLock(file); locked && stillNamed(file) {
		os.Remove(path)
	}
}

func stillNamed(file *os.File) bool {
	opened, err := file.Stat()
	if err != nil {
		return false
	}
	named, err := os.Lstat(file.Name())
	return err == nil && os.SameFile(opened, named)
}

func (d *draft) renameTo(path string) error {
	err := os.Rename(d.Name(), path)
	d.renamed = err == nil
	return err
}

// discard closes the draft, and removes it unless it was renamed.
func (d *draft) discard() {
	if !d.renamed {
		os.Remove(d.Name())
	}
	d.Close()
}
