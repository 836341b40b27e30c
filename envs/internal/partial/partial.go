// Package partial holds what the two sides of a copy are told about a large file, which
// is put together in a partial file beside its destination. Its types travel in the options
// of Read, Write and Unpack, where only this module can set them.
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

// Query asks Read about a source file.
type Query struct {
	// Since, unless nil, makes the call fail if the file has been replaced or rewritten since then.
	Since *Version
	// Span, unless empty, asks for that content, in the form that a [Patch] takes. Otherwise
	// the answer is the file's Version, in JSON.
	Span Span
}

// Patch makes Write store the answer to a [Query] for Span in a partial file.
type Patch struct {
	Span Span
	// Size is that of the whole file.
	Size int64
}

// File describes the file that an [Assembly] stores.
type File struct {
	// Path is relative to the root of Unpack, and "." for the root itself.
	Path string
	// PartialName is the name that the partial file gets, unless another copy is using it.
	PartialName string
	// Source gives the file its size, mode and time.
	Source Version
}

// Opened describes a partial file that is locked, and ready to be filled.
type Opened struct {
	// Path is absolute.
	Path string
	// Size is that of what an earlier copy has left in it.
	Size int64
}

// Assembly makes Unpack store one large file. Unpack locks a partial file, calls Fill, and
// then puts the file in place just as it does a file from a stream.
type Assembly struct {
	File
	// Fill gives the partial file its content, and reports whether that is whole. If it is
	// not, the partial file is removed. After an error it stays, for the next copy to go on with.
	Fill func(context.Context, Opened) (whole bool, err error)
}
