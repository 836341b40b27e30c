package wire

import "github.com/awf/awf/envs"

// Watch opens a handle that sends a WatchBatch for each batch of changes. The first
// has no changes, and says that the targets are being watched. The client may send rising
// numbers, each of which asks for a flush.
var Watch = Method[WatchRequest, None]{Name: "watch", NeedsCleanup: true}

// WatchRequest holds the arguments of envs.Watching.Watch, with absolute paths.
type WatchRequest struct {
	Targets []envs.WatchTarget
	Options envs.WatchOptions
}

// WatchBatch is a batch of changes, and the watcher's mode after it.
type WatchBatch struct {
	Changes envs.Changes
	Mode    envs.WatchMode
	// Flushed, unless zero, is the number of the flush that this batch completes.
	Flushed uint64 `cbor:",omitempty"`
}
