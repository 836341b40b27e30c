package envs

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"

	"github.com/awf/awf/envs/internal/copying"
	"github.com/awf/awf/envs/internal/hostpath"
)

// Syncer repeats [Sync] from one source to one destination, as after each change. With
// Delete, it keeps a source that has gone away from emptying the destination:
//
//   - If a root, or a mount point in the source, is on another device than at first, as
//     after an unmount, the Syncer stops.
//   - If the source has been replaced by an empty directory, nothing is deleted until that
//     holds something. OnChange is told once, of a skipped ".".
//
// An entry that vanishes from the source before it is read is no failure.
//
// The zero value is ready to use. Its calls must not overlap.
type Syncer struct {
	history syncHistory
}

// Sync makes one pass over everything. Every pass must be given the same from and to.
func (s *Syncer) Sync(ctx context.Context, from, to Location, opts CopyOptions) (CopyReport, error) {
	return s.SyncPaths(ctx, from, to, nil, opts)
}

// SyncPaths makes a pass over the paths that have changed in the source, which are relative to its
// root, and over what earlier passes have left undone. It leaves the rest of the destination alone.
// A directory stands for what it holds only if it has gone. A few small files are sent without
// being compared. The pass covers everything if paths is empty, or if the first pass is still
// to be made or a root has been replaced.
func (s *Syncer) SyncPaths(
	ctx context.Context, from, to Location, paths []string, opts CopyOptions,
) (CopyReport, error) {
	if s.Stopped() {
		return CopyReport{}, s.history.stopped
	}
	for _, entry := range paths {
		if !hostpath.IsLocal(entry) {
			reason := errors.New("it is outside the tree")
			return CopyReport{}, &Error{Kind: ErrInvalid, Op: "sync", Path: entry, Err: reason}
		}
	}
	s.history.add(paths)
	if len(paths) == 0 {
		s.history.roots = nil
	}

	tally := newCopier(from, to, opts).tally
	for attempt := 1; ; attempt++ {
		c := newCopier(from, to, opts)
		c.skipUnchanged = true
		c.repeated = true
		c.history = &s.history
		c.tally = tally
		tally.beginAttempt(attempt < maxAttempts && !opts.DryRun)

		err := c.makePass(ctx)
		if KindOf(err) == ErrNotFound && c.isSourceUnmounted(ctx) {
			s.history.stopped = c.from.movedError(".")
			return tally.report, s.history.stopped
		}
		if err != nil {
			return tally.report, err
		}
		if !tally.postponed || attempt == maxAttempts {
			return tally.report, tally.failure()
		}
	}
}

// maxAttempts is how often a pass tries an entry that may have failed only because it was changing.
const maxAttempts = 3

// makePass plans and carries out one attempt, and notes what that leaves undone.
func (c *copier) makePass(ctx context.Context) error {
	h := c.history
	if h.roots != nil && !h.warnedOfEmpty && !h.pending["."] && !h.pending["./"] {
		c.selected = maps.Clone(h.pending)
	}
	p, err := c.makePlan(ctx)
	if errors.Is(err, errNeedsFullPass) {
		c.selected = nil
		p, err = c.makePlan(ctx)
	}
	if c.selected == nil {
		h.roots = nil
	}
	if err == nil {
		err = c.carryOut(ctx, p)
	}
	if err != nil {
		return err
	}

	if c.selected == nil {
		c.noteRoots(ctx, p)
	}
	c.noteExpected(p)
	h.pending = selection{}
	for _, entry := range c.tally.undone {
		h.pending[entry+"/"] = true // The failure of a directory stands for all that it holds.
	}
	if c.tally.hasFailed() {
		h.add(p.deletions)
		h.add(slices.Collect(maps.Keys(p.isHindered)))
	}
	return nil
}

// Stopped reports whether a directory has moved to another device. Every further pass fails.
func (s *Syncer) Stopped() bool { return s.history.stopped != nil }

// syncHistory is what a pass knows from the passes before it.
type syncHistory struct {
	// source is the source's root as last trusted. It is nil before the first pass.
	source *copying.Identity
	// destinationDevice is that of the destination's root at first, or of the directory that was to hold it.
	destinationDevice uint64
	// mounts gives the device of each mount point in the source, by its path.
	mounts        map[string]uint64
	warnedOfEmpty bool
	stopped       error
	// sameDirs holds the directories that both sides are known to share.
	sameDirs map[dirPair]bool
	// roots holds those of the last full pass. It is nil if the next pass must be a full one.
	roots *rootPair
	// destinationPath is that pass's canonical destination, folded, or "" if it did not exist.
	destinationPath string
	// destinationMode is that of the destination's root, as last seen.
	destinationMode fs.FileMode
	// expected gives the state in which passes have left the destination's small files.
	expected map[string]FileInfo
	// pending holds what the next pass must look at.
	pending selection
}

func (h *syncHistory) add(paths []string) {
	if h.pending == nil {
		h.pending = selection{}
	}
	for _, entry := range paths {
		h.pending[path.Clean(entry)] = true
	}
}

func (h *syncHistory) noteSameDir(pair dirPair, same bool) {
	if h.sameDirs == nil {
		h.sameDirs = map[dirPair]bool{}
	}
	h.sameDirs[pair] = same
}
