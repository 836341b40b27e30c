// Package partial holds what the two sides of a copy are told about a large file, which
// is put together in a partial file beside its destination.
package partial

import (
	"context"
	"io/fs"
	"time"

	"github.com/awf/awf/envs/internal/chunk"
)

// Span is a range of a file's bytes.
type Span = chunk.Span

// These are the operations that an error names if the old version could not be copied
// from, and if a partial file does not have the sum that it should.
const (
	OpReuse  = "reuse"
	OpVerify = "verify"
)

// Version tells one state of a source file from another.
type Version struct {
	Size    int64
	Mode    fs.FileMode
	UID     uint32
	ModTime time.Time
	Inode   uint64
	// Changed is the time of the inode's last change, in nanoseconds. No program can set it.
	Changed int64
	// Sample is a checksum of the first and the last bytes. It tells a file that has grown
	// from one that was rewritten with more.
	Sample uint32
	// Sparse says that the file may have holes.
	Sparse bool
}

// Untouched reports whether nothing has happened to the file between v and later.
func (v Version) Untouched(later Version) bool {
	return v.Size == later.Size && v.Changed == later.Changed && v.ModTime.Equal(later.ModTime)
}

// Query asks for spans of a source file.
type Query struct {
	// Since makes the call fail if the file has been replaced or rewritten since then.
	Since Version
	Spans []Span
	// Compress has the content compressed on its way.
	Compress bool
}

// Cut asks for the pieces of a file at or below a root.
type Cut struct {
	// Entry is relative to the root, and "." for the root itself.
	Entry string
	Query chunk.Query
}

// Reuse says what to copy from a file's old version into its partial file.
type Reuse struct {
	// Entry is the old version's path, as in [Cut].
	Entry string
	// Partial is the path in [Opened].
	Partial string
	Moves   []chunk.Move
	// Sparse leaves holes in place of zeros.
	Sparse bool
}

// File describes a large file that is to be stored.
type File struct {
	// Path is relative to the root of the copy, and "." for the root itself.
	Path string
	// PartialName is the name that the partial file gets, unless another copy is using it.
	PartialName string
	// Source gives the file its size, mode and time.
	Source Version
	// NoPerms is as in the options of a copy.
	NoPerms bool
	// Large has the partial file kept if the copy is cut off, and synced to disk before it is put in place.
	Large bool
}

// Opened describes a partial file that is locked, and ready to be filled.
type Opened struct {
	// Path is absolute.
	Path string
	// Size is that of what an earlier copy has left in it.
	Size int64
}

// Filled says what has become of a partial file.
type Filled struct {
	// Whole is false if the partial file is to be removed.
	Whole bool
	// Sum is what its content must hash to, with Seed.
	Sum  chunk.Hash
	Seed uint64
}

// Fill gives a partial file its content. After an error that of a large file stays, for the
// next copy to go on with.
type Fill func(context.Context, Opened) (Filled, error)
