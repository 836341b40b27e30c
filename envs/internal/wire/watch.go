package wire

import "github.com/awf/awf/envs"

// Watch opens a handle that sends events of WatchEvent. The first has no
// changes, and says that the targets are covered.
var Watch = Method[WatchRequest, None]{Name: "watch", Settles: true}

// WatchRequest holds the arguments of envs.Watching.Watch, with absolute paths.
type WatchRequest struct {
	Targets []envs.WatchTarget
	Options envs.WatchOptions
}

// WatchEvent is a batch, and the watcher's mode after it.
type WatchEvent struct {
	Changes envs.Changes
	Mode    envs.WatchMode
}
