package envs

import (
	"context"
	"errors"
	"path"
)

// Syncer repeats [Sync] from one source to one destination, as after each change. With
// Delete, it keeps a source that has gone away from emptying the destination:
//
//   - If a root is on another device than at first, as after an unmount, the Syncer stops.
//   - If the source has been replaced by an empty directory, nothing is deleted until that
//     holds something. OnChange is told once, of a skipped ".".
//
// The zero value is ready to use. Its calls must not overlap.
type Syncer struct {
	history syncHistory
}

// Sync makes one pass. Every pass must be given the same from and to.
func (s *Syncer) Sync(ctx context.Context, from, to Location, opts CopyOptions) (CopyReport, error) {
	if s.Stopped() {
		return CopyReport{}, s.history.stopped
	}
	c := newCopier(from, to, opts)
	c.skipUnchanged = true
	c.repeated = true
	c.history = &s.history
	return c.run(ctx)
}

// Stopped reports whether a root has moved to another device. Every further pass fails.
func (s *Syncer) Stopped() bool { return s.history.stopped != nil }

// syncHistory is what a pass knows from the passes before it.
type syncHistory struct {
	// source is the source's root as last trusted, and destination the destination's root
	// at first, or the directory that was to hold it. Both are nil before the first pass.
	source, destination *FileInfo
	warnedOfEmpty       bool
	stopped             error
	// sameDirs holds the directories that both sides are known to share.
	sameDirs map[dirPair]bool
}

func (h *syncHistory) noteSameDir(pair dirPair, same bool) {
	if h.sameDirs == nil {
		h.sameDirs = map[dirPair]bool{}
	}
	h.sameDirs[pair] = same
}

// checkRoots compares the roots with those of earlier passes, and reports whether this pass
// may delete. It looks at them after the listing, to see what happened during that too.
func (c *copier) checkRoots(ctx context.Context, source *listing) (mayDelete bool, err error) {
	from, err := c.from.Stat(ctx, c.from.root, StatOptions{Follow: true, Created: true})
	if err != nil {
		return false, c.from.withHost(err)
	}
	_, to, err := c.to.nearestExisting(ctx, c.to.root)
	if err != nil {
		return false, c.to.withHost(err)
	}

	h := c.history
	if h.source == nil {
		listed := source.root().FileInfo
		listed.Created = from.Created
		h.source, h.destination = &listed, &to
	}
	if from.ID.Device != h.source.ID.Device {
		h.stopped = c.from.movedError()
	} else if to.ID.Device != h.destination.ID.Device {
		h.stopped = c.to.movedError()
	}
	if h.stopped != nil {
		return false, h.stopped
	}

	if len(source.entries) > 1 || !isDir(source.root()) {
		h.source = &from
		h.warnedOfEmpty = false
		return from.ID == source.root().ID, nil
	}
	return isKnownToBe(from, *h.source), nil
}

// isKnownToBe reports whether two descriptions are of one file. An ID does not show that,
// because a new directory often gets the inode number of the one just removed.
func isKnownToBe(a, b FileInfo) bool {
	return a.ID == b.ID && !a.Created.IsZero() && a.Created.Equal(b.Created)
}

func (s side) movedError() error {
	reason := errors.New("it is now on another device, as after a mount or an unmount, so the sync stops")
	return s.withHost(&Error{Kind: ErrInvalid, Op: "sync", Path: s.root, Err: reason})
}

// warnOfEmptySource tells the caller, once, why nothing is deleted.
func (c *copier) warnOfEmptySource() {
	if c.history.warnedOfEmpty {
		return
	}
	c.history.warnedOfEmpty = true
	reason := errors.New("it has been replaced by an empty directory, so nothing is deleted until it holds something")
	err := &Error{Kind: ErrInvalid, Op: "sync", Path: c.from.root, Err: reason}
	c.tally.record(Change{Path: ".", Action: ActionSkipped, Err: c.from.withHost(err)})
}

// nearestExisting returns file or, if that is missing, the closest directory above it that is not.
func (s side) nearestExisting(ctx context.Context, file string) (string, FileInfo, error) {
	for {
		info, err := s.Stat(ctx, file, StatOptions{Follow: true})
		if KindOf(err) != ErrNotFound || file == "/" {
			return file, info, err
		}
		file = path.Dir(file)
	}
}
