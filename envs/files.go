package envs

import (
	"context"
	"io"
	"io/fs"
	"iter"
	"time"

	"github.com/awf/awf/envs/internal/sealed"
)

// Files is the part of an [ExecutionEnv] that works on the file system.
type Files interface {
	// Stat describes a file. It does not follow a last link unless asked.
	Stat(ctx context.Context, path string, opts StatOptions) (FileInfo, error)

	// Read copies a regular file, or a range of it, to w, and returns the number
	// of bytes copied. Files that report no size, as in /proc, are read whole.
	Read(ctx context.Context, path string, w io.Writer, opts ReadOptions) (int64, error)

	// Write stores what r yields, creating the file and its parents as needed.
	//
	// By default it replaces the file atomically, through a symbolic link and
	// keeping its mode: a failure of any kind leaves the old content and no
	// litter. Where a rename would lose something or cannot work (hard links,
	// another owner, a bind mount, a closed directory) it writes in place.
	//
	// Like io.Copy, it does not return while r blocks.
	Write(ctx context.Context, path string, r io.Reader, opts WriteOptions) error

	// ReadDir yields a directory's entries in no particular order, a page at a
	// time, skipping those that vanish. An error is the last thing it yields.
	ReadDir(ctx context.Context, path string) iter.Seq2[FileInfo, error]

	// Mkdir creates a directory.
	Mkdir(ctx context.Context, path string, opts MkdirOptions) error

	// Remove deletes a file, a link or a directory. It never follows a last link.
	Remove(ctx context.Context, path string, opts RemoveOptions) error

	// Rename moves a file within one file system, replacing a file at to.
	Rename(ctx context.Context, from, to string) error

	sealed.Interface
}

// FileKind says what sort of thing a file is.
type FileKind string

// The kinds of file.
const (
	KindFile    FileKind = "file"
	KindDir     FileKind = "dir"
	KindSymlink FileKind = "symlink"
	KindFIFO    FileKind = "fifo"
	KindSocket  FileKind = "socket"
	KindDevice  FileKind = "device"
)

// FileInfo describes a file.
type FileInfo struct {
	// Name is the last element of the file's path.
	Name string
	Size int64
	// Mode holds the type and the permissions.
	Mode fs.FileMode
	// ModTime is in UTC, to the nanosecond.
	ModTime  time.Time
	UID, GID uint32
	// Target is what a symbolic link holds.
	Target string
}

// Kind returns the sort of file that Mode describes.
func (f FileInfo) Kind() FileKind {
	switch f.Mode.Type() {
	case 0:
		return KindFile
	case fs.ModeDir:
		return KindDir
	case fs.ModeSymlink:
		return KindSymlink
	case fs.ModeNamedPipe:
		return KindFIFO
	case fs.ModeSocket:
		return KindSocket
	}
	return KindDevice
}

// StatOptions adjusts [Files.Stat].
type StatOptions struct {
	// Follow describes what a last link leads to, not the link.
	Follow bool
}

// ReadOptions adjusts [Files.Read].
type ReadOptions struct {
	// Offset is where to start. Length, unless zero, is the most to copy.
	Offset, Length int64
	// Limit, unless zero, makes a read of more bytes fail with [ErrTooLarge],
	// before any is copied if the file's size gives it away.
	Limit int64
}

// WriteMode says where [Files.Write] puts its bytes.
type WriteMode string

// The ways to write. Only the first is atomic.
const (
	WriteReplace WriteMode = ""         // replace the file as a whole
	WriteInPlace WriteMode = "in_place" // empty the file and fill it again
	WriteAppend  WriteMode = "append"   // add to its end
	WriteAt      WriteMode = "at"       // overwrite it from WriteOptions.Offset on
)

// WriteOptions adjusts [Files.Write].
type WriteOptions struct {
	How WriteMode
	// Offset is where [WriteAt] starts.
	Offset int64
	// Mode, unless zero, sets the permissions exactly. Otherwise a file keeps its
	// own, and a new one gets 0666 less the umask.
	Mode fs.FileMode
}

// MkdirOptions adjusts [Files.Mkdir].
type MkdirOptions struct {
	// Recursive creates missing parents, and accepts a directory that exists.
	Recursive bool
	// Mode, unless zero, sets a new directory's permissions exactly, in place of
	// 0777 less the umask. It does not apply to parents.
	Mode fs.FileMode
}

// RemoveOptions adjusts [Files.Remove].
type RemoveOptions struct {
	// Recursive deletes a directory with all that it holds.
	Recursive bool
	// MissingOK forgives a path that does not exist.
	MissingOK bool
}
