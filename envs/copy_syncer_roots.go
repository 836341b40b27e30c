package envs

import (
	"context"
	"errors"
	"path"

	"github.com/awf/awf/envs/internal/copying"
)

// checkRoots compares the roots with those of earlier passes, and reports whether this pass
// may delete. It looks at them after the listing, to see what happened during that too.
func (c *copier) checkRoots(ctx context.Context, source *listing) (mayDelete bool, err error) {
	from, err := c.from.CopyCalls().Identify(ctx, c.from.root)
	if err != nil {
		return false, c.from.withHost(err)
	}
	_, to, err := c.to.nearestExisting(ctx, c.to.root)
	if err != nil {
		return false, c.to.withHost(err)
	}

	h := c.history
	listed := source.root().ID
	if h.source == nil {
		h.source = &copying.Identity{Device: listed.Device, Inode: listed.Inode, Created: from.Created}
		h.destinationDevice = to.ID.Device
	}
	switch lost := h.trackMounts(source); {
	case from.Device != h.source.Device:
		h.stopped = c.from.movedError(".")
	case to.ID.Device != h.destinationDevice:
		h.stopped = c.to.movedError(".")
	case lost != "":
		h.stopped = c.from.movedError(lost)
	}
	if h.stopped != nil {
		return false, h.stopped
	}

	if c.holdsSomething(ctx, source) {
		h.source = &from
		h.warnedOfEmpty = false
		return listed == FileID{Device: from.Device, Inode: from.Inode}, nil
	}
	return from.IsKnownToBe(*h.source), nil
}

// holdsSomething reports whether the source is more than an empty directory.
func (c *copier) holdsSomething(ctx context.Context, source *listing) bool {
	found := len(source.entries) > 1 || !isDir(source.root())
	if found || c.selected == nil {
		return found
	}
	// A source that cannot be read counts as empty, which is the safe answer.
	_, _ = c.from.Walk(ctx, c.from.root, WalkOptions{Filter: c.opts.Filter, Limit: 1}, func(Entry) error {
		found = true
		return nil
	})
	return found
}

// trackMounts remembers the mount points in a listing of the source. It returns one from an earlier
// listing that is now on another device, or has gone as those of removable disks do, or else "".
func (h *syncHistory) trackMounts(source *listing) (lost string) {
	for dir, device := range h.mounts {
		if info, listed := source.find(dir); !listed || info.ID.Device != device {
			return dir
		}
	}
	h.mounts = map[string]uint64{}
	for _, entry := range source.entries {
		if !isDir(entry) {
			continue
		}
		if parent, _ := source.find(path.Dir(entry.Path)); parent.ID.Device != entry.ID.Device {
			h.mounts[entry.Path] = entry.ID.Device
		}
	}
	return ""
}

// isSourceUnmounted reports whether what is left of the source's path is on another device than the source was.
func (c *copier) isSourceUnmounted(ctx context.Context) bool {
	if c.history.source == nil {
		return false
	}
	_, above, err := c.from.nearestExisting(ctx, c.from.root)
	return err == nil && above.ID.Device != c.history.source.Device
}

func (s side) movedError(entry string) error {
	reason := errors.New("it is no longer on the same device, as after a mount or an unmount, so the sync stops")
	return s.withHost(&Error{Kind: ErrInvalid, Op: "sync", Path: s.abs(entry), Err: reason})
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
		if KindOf(err) != ErrNotFound || s.isRoot(file) {
			return file, info, err
		}
		file = path.Dir(file)
	}
}
