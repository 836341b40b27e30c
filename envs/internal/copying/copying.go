// Package copying declares the calls that only a copy makes of an environment. They are
// kept out of package envs, so that they can change in any release.
package copying

import (
	"context"
	"io"
	"time"

	"github.com/awf/awf/envs/internal/chunk"
	"github.com/awf/awf/envs/internal/partial"
)

// Calls is what a copy needs beyond an environment's public methods. Its type parameters
// stand for the types of those names in package envs, which imports this one.
type Calls[Condition, Stored any] interface {
	// Identify tells which file a path leads to.
	Identify(ctx context.Context, path string) (Identity, error)

	// CheckWritable fails unless the user may write to what a path leads to.
	CheckWritable(ctx context.Context, path string) error

	// Version describes the present state of a source file. Unless since is nil, it
	// fails if the file has been replaced or rewritten since then.
	Version(ctx context.Context, path string, since *partial.Version) (partial.Version, error)

	// Cut lists the pieces of a file at or below root.
	Cut(ctx context.Context, root string, cut partial.Cut) (chunk.List, error)

	// Reuse copies parts of a file at or below root into its partial file.
	Reuse(ctx context.Context, root string, reuse partial.Reuse) error

	// ReadSpans writes parts of a source file to w, in the form that WriteSpans takes.
	ReadSpans(ctx context.Context, path string, w io.Writer, query partial.Query) error

	// WriteSpans stores what ReadSpans wrote in a partial file, and nothing outside spans.
	WriteSpans(ctx context.Context, path string, r io.Reader, spans []partial.Span) error

	// Assemble stores one large file at or below root. It locks a partial file, calls
	// fill, verifies the file, and puts it in place just as Unpack does one from a stream.
	// Unless onlyIf is nil it is as the If of Unpack's options, and Assemble says what it has stored.
	Assemble(
		ctx context.Context, root string, file partial.File, onlyIf map[string]Condition, fill partial.Fill,
	) (*Stored, error)
}

// Identity tells a file from others, and from an earlier one that had its inode number.
type Identity struct {
	Device, Inode uint64
	// Created is zero if the file system does not keep it.
	Created time.Time `cbor:",omitzero"`
}

// IsKnownToBe reports whether two identities are surely of one file.
func (i Identity) IsKnownToBe(other Identity) bool {
	sameNumber := i.Device == other.Device && i.Inode == other.Inode
	return sameNumber && !i.Created.IsZero() && i.Created.Equal(other.Created)
}
