package envs

import (
	"context"
	"io/fs"
	"path"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// comparisonsAtOnce is how many files are compared at once, to hide the round trips.
const comparisonsAtOnce = 32

// findUnchanged says, for each entry of source, whether it need not be sent. A file
// whose content can stay gets its new mode and time here, unless this is a dry run.
func (c *copier) findUnchanged(ctx context.Context, source, existing *listing) ([]bool, error) {
	unchanged := make([]bool, len(source.entries))
	if !c.skipUnchanged {
		return unchanged, nil
	}

	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(comparisonsAtOnce)
	for i, entry := range source.entries {
		old, found := existing.find(entry.Path)
		if !found || old.Kind() != entry.Kind() {
			continue
		}
		switch entry.Kind() {
		case KindSymlink:
			unchanged[i] = old.Target == entry.Target
		case KindDir:
			// A root that exists keeps its own mode.
			parent, _ := existing.find(path.Dir(entry.Path))
			entry.Mode |= old.Mode & parent.Mode & fs.ModeSetgid // An inherited bit is kept too.
			unchanged[i] = entry.Path == "." || c.canKeepDir(old, entry.FileInfo)
		case KindFile:
			if !c.mayHaveSameContent(old, entry.FileInfo) {
				continue
			}
			if !c.mustCompareContent(old, entry) && c.sameAttributes(old, entry.FileInfo) {
				unchanged[i] = true
				continue
			}
			group.Go(func() error {
				kept, err := c.tryToKeep(ctx, old, entry)
				unchanged[i] = kept
				if isFatal(err) {
					return err
				}
				return nil // After any other error the file is sent, which reports what is wrong.
			})
		}
	}
	err := group.Wait()
	return unchanged, err
}

// mayHaveSameContent compares two files by what their listings say.
func (c *copier) mayHaveSameContent(old, source FileInfo) bool {
	return old.Size == source.Size && (c.opts.Checksum || sameTime(old, source))
}

// mustCompareContent reports whether size and time leave the matter open. If the times agree
// only to the second, the destination may have dropped the rest, or the source may have
// been edited within that second. A file that is known to have changed may have been
// replaced by another that was written at the same tick of the clock.
func (c *copier) mustCompareContent(old FileInfo, source Entry) bool {
	return c.opts.Checksum || c.selected[source.Path] || !old.ModTime.Equal(source.ModTime)
}

// sameTime allows for a destination whose file system keeps only whole seconds.
func sameTime(old, source FileInfo) bool {
	return old.ModTime.Equal(source.ModTime) || old.ModTime.Equal(source.ModTime.Truncate(time.Second))
}

func (c *copier) sameAttributes(old, source FileInfo) bool {
	return (c.opts.NoPerms || old.Mode == source.Mode) && sameTime(old, source)
}

// canKeepDir reports whether sending a directory would leave it as it is. It keeps a
// set-group-id bit that it has inherited, and another user's keeps its mode and its time.
func (c *copier) canKeepDir(old, source FileInfo) bool {
	source.Mode |= old.Mode & fs.ModeSetgid
	return c.sameAttributes(old, source) || !c.to.mayChmod(old)
}

// tryToKeep reports whether the destination's file old can stay in place of entry.
// If only its mode or time is wrong, tryToKeep corrects them.
func (c *copier) tryToKeep(ctx context.Context, old FileInfo, entry Entry) (kept bool, err error) {
	if c.mustCompareContent(old, entry) {
		same, err := c.sameContent(ctx, entry.Path)
		if err != nil || !same {
			return false, err
		}
	}
	if c.sameAttributes(old, entry.FileInfo) {
		if !c.opts.DryRun && !old.ModTime.Equal(entry.ModTime) {
			// Where the exact time can be kept, it spares the next sync the comparison.
			_ = c.to.Chtimes(ctx, c.to.abs(entry.Path), time.Time{}, entry.ModTime)
		}
		return true, nil
	}
	if c.opts.DryRun {
		return c.to.mayChmod(old), nil
	}
	wanted := entry.FileInfo
	if c.opts.NoPerms {
		wanted.Mode = old.Mode
	}
	if err := c.to.setAttributes(ctx, c.to.abs(entry.Path), wanted); err != nil {
		return false, c.to.withHost(err)
	}
	return true, nil
}

// sameContent hashes an entry on both sides at once.
func (c *copier) sameContent(ctx context.Context, entry string) (bool, error) {
	var have []Digest
	var destination errgroup.Group
	destination.Go(func() (err error) {
		have, err = c.to.Hash(ctx, c.to.abs(entry), HashOptions{})
		return err
	})
	want, sourceErr := c.from.Hash(ctx, c.from.abs(entry), HashOptions{})

	if err := destination.Wait(); err != nil {
		return false, c.to.withHost(err)
	}
	if sourceErr != nil {
		return false, c.from.withHost(sourceErr)
	}
	return slices.Equal(want, have), nil
}

// setAttributes gives a file the mode and the time of like, in one round trip.
func (s side) setAttributes(ctx context.Context, file string, like FileInfo) error {
	var both errgroup.Group
	both.Go(func() error { return s.Chmod(ctx, file, like.Mode) })
	both.Go(func() error { return s.Chtimes(ctx, file, time.Time{}, like.ModTime) })
	return both.Wait()
}
