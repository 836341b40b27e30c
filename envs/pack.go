package envs

import (
	"context"
	"io"

	"github.com/awf/awf/envs/internal/copying"
	"github.com/awf/awf/envs/internal/sealed"
)

// Packing is the part of an [ExecutionEnv] that moves trees as one compressed
// stream. Most programs want [Copy] or [Sync], which are built on it.
type Packing interface {
	// Pack writes the tree at root to w: files, directories and links, with modes
	// and times. Root itself, which is followed if it is a link and may be a
	// file, is the entry ".". A file that cannot be read, or is rewritten meanwhile,
	// does not stop it: the stream carries the failure, and Unpack reports it.
	Pack(ctx context.Context, root string, w io.Writer, opts PackOptions) error

	// Unpack stores a stream from Pack at root, verifying each file's checksum and
	// putting it in place atomically. Whatever the stream holds, nothing lands
	// outside root. A root directory that exists keeps its mode. What lies below a
	// directory that failed is left out, and not reported.
	Unpack(ctx context.Context, root string, r io.Reader, opts UnpackOptions) error

	// CopyCalls is not for callers, and may change in any release. Through it [Copy] and [Sync]
	// move large files, which therefore pass none of the other methods of a wrapper.
	CopyCalls() copying.Calls[Condition, Stored]

	sealed.Interface
}

// PackOptions adjusts [Packing.Pack].
type PackOptions struct {
	// Paths, unless empty, names the entries to pack, relative to root and with
	// each directory before what it holds. Otherwise Filter chooses them.
	Paths []string
	Filter
}

// UnpackOptions adjusts [Packing.Unpack].
type UnpackOptions struct {
	// Remove names entries to delete afterwards, each directory before what it
	// holds. A directory that still holds something else stays.
	Remove []string
	// Replace lets a directory replace a file or a link of its name.
	Replace bool
	// OnChange is called for each entry, one at a time. An entry that fails never stops
	// the others; without OnChange, the first failure is returned at the end.
	OnChange func(Change)
	// NoPerms is as in [CopyOptions].
	NoPerms bool
	// If, unless nil, gives by path what each entry must still be for it to be replaced or removed. One that
	// is not named must be absent, except that a directory accepts one that is there, which keeps its mode.
	// Remove is then done first, and each of its paths is reported. A root directory is not reported, and
	// must exist unless its condition is Absent. Any other condition on it is one for the whole call.
	If map[string]Condition
}

// Action is what happened to an entry of a tree.
type Action string

// The actions.
const (
	ActionCopied  Action = "copied"
	ActionDeleted Action = "deleted"
	ActionSkipped Action = "skipped" // a FIFO, a socket or a device
	ActionFailed  Action = "failed"
)

// Change is the outcome for one entry of a tree.
type Change struct {
	// Path is relative to the root of the tree, which is ".".
	Path   string
	Action Action
	// Size is that of a file's content.
	Size int64
	// Err says why it failed or was skipped. Its Op is "pack" if the fault was
	// at the source.
	Err error
	// Stored is set for an entry that was copied under a condition.
	Stored *Stored
}
