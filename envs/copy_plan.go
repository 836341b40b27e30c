package envs

import (
	"context"
	"errors"
	"fmt"
	"path"

	"golang.org/x/sync/errgroup"

	"github.com/awf/awf/envs/internal/owners"
)

// largeFileSize is the size from which a file always goes through a partial file, not in the stream.
const largeFileSize = 16 << 20

func isDir(e Entry) bool       { return e.Kind() == KindDir }
func isLargeFile(e Entry) bool { return e.Kind() == KindFile && e.Size >= largeFileSize }
func isStreamed(e Entry) bool  { return !isLargeFile(e) }

// copyPlan is what a copy has to do. Its paths are relative to the roots.
type copyPlan struct {
	source, existing *listing
	// changed holds the entries to send, and isChanged their paths.
	changed   []Entry
	isChanged map[string]bool
	// changedBelow holds the directories beneath which something changes. They are sent
	// too, so that they are writable during the change and get their times back after it.
	changedBelow map[string]bool
	// deletions holds what only the destination has, apart from what obstacles hold.
	deletions []string
	// isHindered holds the paths of what replaces the obstacles, which is sent apart from the rest.
	obstacles   []obstacle
	isHindered  map[string]bool
	respellings []respelling
	// byDelta holds the files that are not large, but are built from their old versions.
	byDelta map[string]bool
}

func newCopyPlan(source, existing *listing) *copyPlan {
	return &copyPlan{
		source:       source,
		existing:     existing,
		isChanged:    map[string]bool{},
		changedBelow: map[string]bool{},
		isHindered:   map[string]bool{},
	}
}

// pathsToSend returns, in the source's order, the changed entries and the directories
// above any change, as far as keep accepts them.
func (p *copyPlan) pathsToSend(keep func(Entry) bool) []string {
	var paths []string
	for _, entry := range p.source.entries {
		needed := p.isChanged[entry.Path] || isDir(entry) && p.changedBelow[entry.Path]
		if needed && keep(entry) && !p.isHindered[entry.Path] {
			paths = append(paths, entry.Path)
		}
	}
	return paths
}

// largeFiles returns the changed entries that go through partial files.
func (p *copyPlan) largeFiles() []Entry {
	var large []Entry
	for _, entry := range p.changed {
		if (isLargeFile(entry) || p.byDelta[entry.Path]) && !p.isHindered[entry.Path] {
			large = append(large, entry)
		}
	}
	return large
}

func (p *copyPlan) addChanged(entry Entry) {
	p.changed = append(p.changed, entry)
	p.isChanged[entry.Path] = true
	p.markParents(entry.Path)
}

// markParents adds every directory above entry to changedBelow.
func (p *copyPlan) markParents(entry string) {
	for dir := path.Dir(entry); !p.changedBelow[dir]; dir = path.Dir(dir) {
		p.changedBelow[dir] = true
	}
}

// makePlan lists both sides, and works out what to send and what to delete. It records
// the entries that are unchanged, skipped or unreadable.
func (c *copier) makePlan(ctx context.Context) (*copyPlan, error) {
	source, existing, err := c.listBothSides(ctx)
	if err != nil {
		return nil, err
	}
	if source == nil {
		return newCopyPlan(&listing{}, &listing{}), nil
	}
	if isDir(source.root()) && len(existing.entries) > 0 && !isDir(existing.root()) {
		reason := fmt.Errorf("a %s is in the way of this directory", existing.root().Kind())
		return nil, c.to.withHost(&Error{Kind: ErrNotDirectory, Op: "copy to", Path: c.to.root, Err: reason})
	}
	p := newCopyPlan(source, existing)
	mayDelete := c.opts.Delete
	if mayDelete && c.repeated {
		mayDelete, err = c.checkRoots(ctx, source)
		if err != nil {
			return nil, err
		}
	}
	identical, err := c.resolveOverlap(ctx, source, existing)
	if err != nil {
		return nil, err
	}
	if identical {
		// The listings differ if a program is at work there, which is no reason to change anything.
		c.tally.report.Unchanged = len(source.entries)
		return p, nil
	}

	if c.to.Info().User == "root" {
		// Another user's set-id program must not become root's.
		for i, entry := range source.entries {
			source.entries[i].Mode = owners.ModeUnderRoot(entry.Mode, entry.UID)
		}
	}
	c.fitToDestination(source)
	for _, missed := range source.unreadable {
		c.recordUnreadable(missed.Path, missed.Kind, errors.New(missed.Message))
	}

	respellings, err := c.matchSpellings(ctx, source, existing)
	if err != nil {
		return nil, err
	}
	if mayDelete {
		p.respellings = respellings
	}
	if err := c.planSends(ctx, p); err != nil {
		return nil, err
	}

	switch {
	case !isDir(source.root()) || source.hasAllOf(existing):
	case mayDelete:
		err = c.planDeletions(ctx, p, existing)
	case c.opts.Delete && len(source.entries) == 1:
		c.warnOfEmptySource()
	}
	if c.opts.Delete {
		p.planFileObstacles()
	}
	return p, err
}

// planSends adds to the plan the entries of the source that the destination needs.
func (c *copier) planSends(ctx context.Context, p *copyPlan) error {
	unchanged, err := c.findUnchanged(ctx, p.source, p.existing)
	if err != nil {
		return err
	}
	for _, r := range p.respellings {
		unchanged[p.source.index[r.entry]] = false
	}
	for i, entry := range p.source.entries {
		switch kind := entry.Kind(); {
		case unchanged[i] && c.selected != nil && !c.selected[entry.Path]:
			// A partial pass counts only what it was asked about.
		case unchanged[i]:
			c.tally.report.Unchanged++
		case c.isBystander(p, entry):
			if c.selected[entry.Path] {
				p.markParents(entry.Path)
				p.changedBelow[entry.Path] = true // The directory is sent, so that its time is copied.
			}
		case kind == KindFile:
			p.addChanged(entry)
			c.tally.bytesTotal += entry.Size
		case kind == KindDir, kind == KindSymlink:
			p.addChanged(entry)
		case entry.Path == ".":
			// A root of any other kind is a failure, not a skip. Unpack reports it.
			p.addChanged(entry)
		default:
			reason := fmt.Errorf("%s is a %s, which is not copied", c.from.abs(entry.Path), kind)
			c.tally.record(Change{Path: entry.Path, Action: ActionSkipped, Err: c.from.withHost(reason)})
		}
	}
	return nil
}

// listBothSides lists the source and the destination at once. A destination that does
// not exist has an empty listing. Both are nil if a partial pass has nothing left to plan.
func (c *copier) listBothSides(ctx context.Context) (source, existing *listing, err error) {
	if c.selected != nil {
		return c.listSelected(ctx)
	}
	var destination errgroup.Group
	destination.Go(func() (err error) {
		recursive := c.skipUnchanged || c.opts.Delete || c.opts.DryRun
		existing, err = c.to.list(ctx, c.opts.Filter, recursive)
		return err
	})
	source, sourceErr := c.listSource(ctx)
	destinationErr := destination.Wait()

	if sourceErr != nil {
		return nil, nil, c.from.withHost(sourceErr)
	}
	if destinationErr != nil && KindOf(destinationErr) != ErrNotFound {
		return nil, nil, c.to.withHost(destinationErr)
	}
	return source, existing, c.listIgnored(ctx, source, existing, nil)
}
