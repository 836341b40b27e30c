// Package partial holds what the two sides of a copy are told about a large file, which
// is put together in a partial file beside its destination.
package partial

import (
	"context"
	"io/fs"
	"time"
)

// Span is a range of a file's bytes.
type Span struct{ Offset, Length int64 }

// End returns the offset just after the span.
func (s Span) End() int64 { return s.Offset + s.Length }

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
}

// Untouched reports whether nothing has happened to the file between v and later.
func (v Version) Untouched(later Version) bool {
	return v.Size == later.Size && v.Changed == later.Changed && v.ModTime.Equal(later.ModTime)
}

// Query asks for a span of a source file.
type Query struct {
	// Since makes the call fail if the file has been replaced or rewritten since then.
	Since Version
	Span  Span
}

// Patch says where the answer to a [Query] belongs in a partial file.
type Patch struct {
	Span Span
	// Size is that of the whole file.
	Size int64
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
}

// Opened describes a partial file that is locked, and ready to be filled.
type Opened struct {
	// Path is absolute.
	Path string
	// Size is that of what an earlier copy has left in it.
	Size int64
}

// Fill gives a partial file its content, and reports whether that is whole. If it is not,
// the partial file is removed. After an error it stays, for the next copy to go on with.
type Fill func(context.Context, Opened) (whole bool, err error)
