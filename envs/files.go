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

	// Canonical returns the absolute path of an existing file, with links resolved.
	Canonical(ctx context.Context, path string) (string, error)

	// Read copies a regular file, or a range of it, to w, and returns the number
	// of bytes copied. Files that report no size, as in /proc, are read whole.
	Read(ctx context.Context, path string, w io.Writer, opts ReadOptions) (int64, error)

	// Open opens a regular file for reading, until it is closed or ctx is done.
	Open(ctx context.Context, path string, opts OpenOptions) (File, error)

	// ScanLines counts a file's lines and finds the bytes of those from start up
	// to end, counted from 0, without moving the file or holding it in memory.
	ScanLines(ctx context.Context, path string, start, end int64) (LineRange, error)

	// Hash returns the SHA-256 of a file, or of each of its blocks.
	Hash(ctx context.Context, path string, opts HashOptions) ([]Digest, error)

	// Write stores what r yields, creating the file and its parents as needed.
	//
	// By default it replaces the file atomically, through a symbolic link and
	// keeping its mode: a failure of any kind leaves the old content and no stray
	// file. Where a rename would lose something or cannot work (hard links,
	// another owner, a bind mount, a read-only directory) it writes in place.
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

	// Truncate, Chmod, Chtimes and Symlink are as in package os.
	Truncate(ctx context.Context, path string, size int64) error
	Chmod(ctx context.Context, path string, mode fs.FileMode) error
	Chtimes(ctx context.Context, path string, accessed, modified time.Time) error
	Symlink(ctx context.Context, target, path string) error

	// Flush returns once a file or a directory is safely on disk.
	Flush(ctx context.Context, path string) error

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
	// ID is the same under every name of the file.
	ID FileID
}

// FileID tells a file from the others that exist on its machine at that time. A file on
// another machine may have the same one, and so may a later file. The zero value means unknown.
type FileID struct {
	Device, Inode uint64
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
	// before any is copied if the file's size already shows it.
	Limit int64
	// SkipLines and Lines confine the read to some lines, as if the file held nothing else.
	// SkipLines is how many to pass over. Lines, unless zero, is the most to take after those.
	SkipLines, Lines int64 `cbor:",omitempty"`
}

// OpenOptions adjusts [Files.Open].
type OpenOptions struct {
	// NoFollow refuses a symbolic link, with [ErrInvalid].
	NoFollow bool
}

// File is an open file. It survives a rename or a removal, and reads ahead when
// read in sequence. Closing it twice is harmless.
type File interface {
	io.ReadSeekCloser
	io.ReaderAt
	Stat() (FileInfo, error)

	sealed.Interface
}

// LineRange is the outcome of [Files.ScanLines].
type LineRange struct {
	// Lines counts all lines of the file, an unterminated last one too.
	Lines int64
	// Offset and Length locate the lines that were asked for and exist.
	Offset, Length int64
}

// Digest is a SHA-256, or a big-endian CRC-32C followed by zeros.
type Digest [32]byte

// HashOptions adjusts [Files.Hash].
type HashOptions struct {
	// BlockSize, unless zero, asks for a digest of each block, of which there may
	// be 65,536. An empty file has none.
	BlockSize int64
	// Length, unless zero, is the most of the file to take in.
	Length int64
	// CRC asks for CRC-32C in place of SHA-256. It is many times faster, and enough
	// to find damage.
	CRC bool
}

// WriteMode says where [Files.Write] puts its bytes.
type WriteMode string

// The ways to write. Only the first is atomic.
const (
	WriteReplace WriteMode = ""         // replace the file as a whole
	WriteInPlace WriteMode = "in_place" // empty the file and fill it again
	WriteAppend  WriteMode = "append"   // add to its end
	WriteNew     WriteMode = "new"      // create it, or fail with ErrExists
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
	// If, unless nil, is what the file must still be. It is about what a link leads to, and needs [WriteReplace].
	If *Condition `cbor:",omitempty"`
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
	// MissingOK makes it no error that the path does not exist.
	MissingOK bool
	// If, unless nil, is what the path must still hold. A directory must then be empty, and Recursive false.
	If *Condition `cbor:",omitempty"`
}
