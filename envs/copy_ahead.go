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
			if change.Stored != nil {
				c.history.expected[change.Path] = change.Stored.Info
			}
			change.Stored = nil
			c.tally.record(change)
		}
	}

	// Nothing is stored if the root has been replaced, as by an unmount. Nor is a file that is not as expected.
	root := FileInfo{Mode: c.history.destinationMode, ID: c.history.roots.to}
	list := entryList{send: files, conditions: map[string]Condition{".": {Info: &root}}}
	for _, file := range files {
		if expected, known := c.history.expected[file.Path]; known {
			list.conditions[file.Path] = Condition{Info: &expected}
		}
	}
	from := Location{Env: c.from.ExecutionEnv, Path: c.from.root}
	to := Location{Env: c.to.ExecutionEnv, Path: c.to.root}
	_, err := copyEntries(ctx, from, to, list, opts)
	if isFatal(err) {
		return err
	}
	return nil
}

// noteExpected remembers the small files that a plan should have left at the destination. Where
// it has not, a save merely takes the longer way.
func (c *copier) noteExpected(p *copyPlan) {
	h := c.history
	if c.selected == nil {
		h.expected = map[string]FileInfo{}
	}
	for _, entry := range p.deletions {
		delete(h.expected, entry)
	}
	for _, entry := range p.source.entries {
		if entry.Kind() != KindFile || entry.Size >= maxBytesAhead {
			continue
		}
		expected := FileInfo{Mode: entry.Mode, Size: entry.Size, ModTime: entry.ModTime}
		if old, exists := p.existing.find(entry.Path); exists && c.opts.NoPerms {
			expected.Mode = old.Mode
		}
		h.expected[entry.Path] = expected
	}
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
