package local

import (
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/internal/disk"
)

// maxPartials is how many copies of one file to one place can be under way at once.
const maxPartials = 8

// partialSlots are the names that the partial files of one source and one destination may have.
// Each copy locks a slot of its own, so copies that overlap all succeed.
type partialSlots struct {
	fsys namespace
	// path is that of the first slot.
	path string
}

func (s partialSlots) slot(i int) *draft {
	if i == 0 {
		return &draft{fsys: s.fsys, path: s.path}
	}
	suffix := path.Ext(s.path)
	return &draft{fsys: s.fsys, path: fmt.Sprintf("%s-%d%s", strings.TrimSuffix(s.path, suffix), i, suffix)}
}

// take locks the first slot that is free, with whatever an earlier copy has left in it.
func (s partialSlots) take() (*draft, error) {
	for i := range maxPartials {
		d := s.slot(i)
		if d.resume() {
			return d, nil
		}
		created, err := d.create(0o600)
		if err != nil {
			return nil, err
		}
		if !created {
			continue
		}
		if i > 0 {
			s.seed(d)
		}
		return d, nil
	}
	return nil, fault.New(envs.ErrExists, "%d other copies of it are under way: wait for them", maxPartials)
}

// seed gives a new partial file what the first has so far. That one may be locked by a worker
// that has not yet noticed the loss of its link. Whatever seed fails to copy is sent.
func (s partialSlots) seed(d *draft) {
	first := s.slot(0)
	stat, ok := first.openOwn()
	if ok {
		_ = copySparse(d.File, first.File, 0, stat.Size())
		first.Close()
	}
}

func (s partialSlots) removeAbandoned() {
	for i := range maxPartials {
		s.slot(i).removeIfAbandoned()
	}
}

// resume opens and locks the file at d's path, if it is this user's and no writer holds it.
func (d *draft) resume() (ok bool) {
	if _, ok := d.openOwn(); !ok {
		return false
	}
	locked, err := disk.TryLock(d.File)
	if (locked || err != nil) && d.isStillAtPath() {
		return true
	}
	d.Close()
	return false
}

// openOwn opens the file at d's path, unless someone else may have put it there.
func (d *draft) openOwn() (fs.FileInfo, bool) {
	named, err := d.fsys.Lstat(d.path)
	if err != nil || !named.Mode().IsRegular() || d.open(0, 0) != nil {
		return nil, false
	}
	stat, err := d.Stat()
	if err == nil && isOwnAndUnlinked(d.File, stat) {
		return stat, true
	}
	d.Close()
	return nil, false
}
