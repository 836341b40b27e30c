package envs

import (
	"context"
	"time"

	"github.com/awf/awf/envs/internal/sealed"
)

// Watching is the part of an [ExecutionEnv] that reports changes to files.
type Watching interface {
	// Watch reports every change to the targets from the moment it returns,
	// until ctx is done or the watcher is closed.
	//
	// A target is a path, not a file: it need not exist yet, and it stays covered
	// when it or a directory above it is replaced. A target that is a symbolic
	// link is followed; links beneath a target are not.
	Watch(ctx context.Context, targets []WatchTarget, opts WatchOptions) (Watcher, error)

	sealed.Interface
}

// WatchTarget is a file, or a directory and its entries.
type WatchTarget struct {
	Path string
	// Recursive covers a directory's whole tree.
	Recursive bool
	// Exclude leaves out the names beneath Path that match one of these patterns,
	// in the syntax of [path.Match], and all that they hold.
	Exclude []string
	// SkipHidden does the same for names that start with a dot.
	SkipHidden bool
}

// WatchOptions adjusts [Watching.Watch].
type WatchOptions struct {
	// Poll polls even where the kernel could report changes.
	Poll bool
	// Interval is the pause between polls, by default half a second; a tree that
	// is slow to read gets a longer one. A native watcher checks this often
	// whether each target's path still leads to the same place.
	Interval time.Duration
}

// WatchMode says how a [Watcher] learns of changes.
type WatchMode string

// The ways to watch.
const (
	// WatchNative is told by the kernel.
	WatchNative WatchMode = "native"
	// WatchPolling compares metadata: on network and FUSE file systems, once the
	// kernel has run out of watches, or on request. Of a file that came and went
	// between two polls, it can name only the directory.
	WatchPolling WatchMode = "polling"
)

// Watcher is a running watch.
type Watcher interface {
	// Next waits for changes, and returns all since the last call. If ctx ends
	// the wait, the watcher goes on and nothing is lost. Once the watcher has
	// ended, Next returns only the reason.
	Next(ctx context.Context) (Changes, error)

	// Flush is Next that does not wait for a change. It returns every change that was made
	// before the call and that no call has returned yet, which may be none. A polling
	// watcher polls at once, and a native one waits for what the kernel has queued.
	Flush(ctx context.Context) (Changes, error)

	// Mode can change from native to polling, which comes with an overflow.
	Mode() WatchMode

	// Close ends the watcher and waits for it. Closing twice is harmless.
	Close() error

	sealed.Interface
}

// Changes is one batch from a [Watcher].
type Changes struct {
	// Paths names what was created, changed or removed, and may name more. They
	// are sorted and distinct, and each starts with [Abs] of a target's Path. A
	// directory that comes or goes is named with all that it holds.
	Paths []string
	// Overflow says that Paths may be incomplete, as when more than 1 MiB of them
	// waited for Next: look at the targets afresh. The watcher goes on.
	Overflow bool
}
