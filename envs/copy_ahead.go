package envs

import (
	"context"
	"path"
	"slices"

	"github.com/awf/awf/internal/text"
)

// Up to this many files, and bytes in all, cost less to send than a round trip to ask about them.
const (
	maxFilesAhead = 16
	maxBytesAhead = 256 << 10
)

// sendAhead sends a few small files of a partial pass without looking at the destination, so that
// a save arrives in half a round trip. Those that arrive are taken out of the pass. Any other is
// left to the plan, which can deal with what is in its way.
func (c *copier) sendAhead(ctx context.Context, source *listing) error {
	files := c.filesAhead(source)
	if len(files) == 0 {
		return nil
	}
	opts := CopyOptions{NoPerms: c.opts.NoPerms}
	opts.OnChange = func(change Change) {
		if change.Action == ActionCopied && c.selected[change.Path] {
			delete(c.selected, change.Path)
			c.tally.record(change)
		}
	}
	ahead := newCopier(Location{Env: c.from.ExecutionEnv, Path: c.from.root}, Location{Env: c.to.ExecutionEnv, Path: c.to.root}, opts)
	p := newCopyPlan(source, &listing{})
	for _, file := range files {
		p.addChanged(file)
	}
	err := ahead.sendStream(ctx, p, p.pathsToSend(isStreamed), nil)
	if isFatal(err) {
		return err
	}
	return nil
}

// filesAhead returns the selected files, or none if the destination must be looked at first.
func (c *copier) filesAhead(source *listing) []Entry {
	if c.opts.DryRun || c.opts.Checksum || c.mayHoldDestination(source) || source.hasTwins() {
		return nil
	}
	var files []Entry
	var bytes int64
	for _, entry := range source.entries[1:] {
		if device, isMount := c.history.mounts[entry.Path]; isMount && device != entry.ID.Device {
			return nil
		}
		switch {
		case !c.selected[entry.Path]:
		case isDir(entry):
			return nil // It may be new, and is made before its files.
		case entry.Kind() == KindFile:
			files = append(files, entry)
			bytes += entry.Size
		}
	}
	if len(files) > maxFilesAhead || bytes >= maxBytesAhead {
		return nil
	}
	return files
}

// mayHoldDestination reports whether a listed directory of the source may be the destination's root.
func (c *copier) mayHoldDestination(source *listing) bool {
	sameName := c.from.Info().Hostname == c.to.Info().Hostname
	return slices.ContainsFunc(source.entries, func(dir Entry) bool {
		samePath := sameName && text.FoldName(path.Join(source.canonical, dir.Path)) == c.history.destinationPath
		return isDir(dir) && (samePath || dir.ID.Inode == c.history.roots.to.Inode)
	})
}

// hasTwins reports whether some file system would take two of the listed paths for one.
func (l *listing) hasTwins() bool {
	folded := map[string]bool{}
	for _, entry := range l.entries {
		folded[text.FoldName(entry.Path)] = true
	}
	return len(folded) < len(l.entries)
}
