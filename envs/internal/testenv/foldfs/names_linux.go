//go:build !arm

package foldfs

import (
	"sync"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// foldingFS replaces each name in a request with the spelling that exists. It knows
// them all because the file system starts empty. The kernel sends one change to a
// directory at a time, and only creates a name that it has failed to look up.
type foldingFS struct {
	fuse.RawFileSystem

	mu        sync.Mutex
	spellings map[entry]string
}

// An entry is a place in a directory, which all spellings of a name share.
type entry struct {
	// dir is an inode number, which outlasts the kernel's node id.
	dir    uint64
	folded string
}

// find returns the place of name, and the spelling that holds it, or name if none does.
func (f *foldingFS) find(dirNode uint64, name string) (entry, string) {
	// The call fails only for a directory that has been removed, in which every request fails too.
	var dir fuse.AttrOut
	f.GetAttr(nil, &fuse.GetAttrIn{InHeader: fuse.InHeader{NodeId: dirNode}}, &dir)
	place := entry{dir: dir.Ino, folded: norm.NFD.String(cases.Fold().String(norm.NFD.String(name)))}

	f.mu.Lock()
	defer f.mu.Unlock()
	spelling, exists := f.spellings[place]
	if !exists {
		return place, name
	}
	return place, spelling
}

// add runs a request that makes a name exist.
func (f *foldingFS) add(dirNode uint64, name string, request func(spelling string) fuse.Status) fuse.Status {
	place, spelling := f.find(dirNode, name)
	status := request(spelling)
	if status.Ok() {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.spellings[place] = spelling
	}
	return status
}

// remove runs a request that takes a name away.
func (f *foldingFS) remove(dirNode uint64, name string, request func(spelling string) fuse.Status) fuse.Status {
	place, spelling := f.find(dirNode, name)
	status := request(spelling)
	if status.Ok() {
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.spellings, place)
	}
	return status
}

func (f *foldingFS) Lookup(cancel <-chan struct{}, in *fuse.InHeader, name string, out *fuse.EntryOut) fuse.Status {
	_, spelling := f.find(in.NodeId, name)
	return f.RawFileSystem.Lookup(cancel, in, spelling, out)
}

func (f *foldingFS) Create(cancel <-chan struct{}, in *fuse.CreateIn, name string, out *fuse.CreateOut) fuse.Status {
	return f.add(in.NodeId, name, func(name string) fuse.Status {
		return f.RawFileSystem.Create(cancel, in, name, out)
	})
}

func (f *foldingFS) Mkdir(cancel <-chan struct{}, in *fuse.MkdirIn, name string, out *fuse.EntryOut) fuse.Status {
	return f.add(in.NodeId, name, func(name string) fuse.Status {
		return f.RawFileSystem.Mkdir(cancel, in, name, out)
	})
}

func (f *foldingFS) Mknod(cancel <-chan struct{}, in *fuse.MknodIn, name string, out *fuse.EntryOut) fuse.Status {
	return f.add(in.NodeId, name, func(name string) fuse.Status {
		return f.RawFileSystem.Mknod(cancel, in, name, out)
	})
}

func (f *foldingFS) Link(cancel <-chan struct{}, in *fuse.LinkIn, name string, out *fuse.EntryOut) fuse.Status {
	return f.add(in.NodeId, name, func(name string) fuse.Status {
		return f.RawFileSystem.Link(cancel, in, name, out)
	})
}

func (f *foldingFS) Symlink(
	cancel <-chan struct{}, in *fuse.InHeader, target, name string, out *fuse.EntryOut,
) fuse.Status {
	return f.add(in.NodeId, name, func(name string) fuse.Status {
		return f.RawFileSystem.Symlink(cancel, in, target, name, out)
	})
}

func (f *foldingFS) Unlink(cancel <-chan struct{}, in *fuse.InHeader, name string) fuse.Status {
	return f.remove(in.NodeId, name, func(name string) fuse.Status {
		return f.RawFileSystem.Unlink(cancel, in, name)
	})
}

func (f *foldingFS) Rmdir(cancel <-chan struct{}, in *fuse.InHeader, name string) fuse.Status {
	return f.remove(in.NodeId, name, func(name string) fuse.Status {
		return f.RawFileSystem.Rmdir(cancel, in, name)
	})
}

func (f *foldingFS) Rename(cancel <-chan struct{}, in *fuse.RenameIn, from, to string) fuse.Status {
	if in.Flags&^unix.RENAME_NOREPLACE != 0 {
		return fuse.EINVAL // The other kinds of rename leave the old name in place.
	}
	return f.add(in.Newdir, to, func(to string) fuse.Status {
		return f.remove(in.NodeId, from, func(from string) fuse.Status {
			return f.RawFileSystem.Rename(cancel, in, from, to)
		})
	})
}
