package envs

import (
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/awf/awf/envs/internal/subset"
	"github.com/awf/awf/internal/text"
)

// errNeedsFullPass says that a partial pass cannot be made safely. It has changed nothing.
var errNeedsFullPass = errors.New("the whole tree must be looked at")

// selection is what a partial pass looks at. It holds paths as in [WalkOptions.Paths].
type selection map[string]bool

func (s selection) paths() []string { return slices.Sorted(maps.Keys(s)) }

// listSelected is listBothSides for a partial pass. It lists the source first, since
// that says what is needed of the destination, and lets saved files go ahead.
func (c *copier) listSelected(ctx context.Context) (source, existing *listing, err error) {
	// Mount points are always listed, so that an unmount is noticed.
	wanted := slices.AppendSeq(c.selected.paths(), maps.Keys(c.history.mounts))
	source, err = c.from.listPaths(ctx, c.opts.Filter, wanted)
	if err != nil {
		return nil, nil, c.from.withHost(err)
	}
	if !isDir(source.root()) || source.root().ID != c.history.roots.from {
		return nil, nil, errNeedsFullPass
	}

	if err := c.sendAhead(ctx, source); err != nil {
		return nil, nil, err
	}
	for _, entry := range c.selected.paths() {
		name := strings.TrimSuffix(entry, "/")
		_, listed := source.find(name)
		switch {
		case !listed && !c.opts.Delete:
			delete(c.selected, entry)
		case !source.hasDir(name):
			// A directory of this name goes with all that it holds.
			wanted = append(wanted, name+"/")
		}
	}
	if len(c.selected) == 0 && len(source.unreadable) == 0 {
		return nil, nil, nil
	}

	existing, err = c.to.listPaths(ctx, c.opts.Filter, wanted)
	if KindOf(err) == ErrNotFound {
		return nil, nil, errNeedsFullPass
	}
	if err != nil {
		return nil, nil, c.to.withHost(err)
	}
	if existing.root().ID != c.history.roots.to {
		return nil, nil, errNeedsFullPass
	}
	c.history.destinationMode = existing.root().Mode
	return source, existing, c.listIgnored(ctx, source, existing, subset.Of(wanted))
}

// lacksAny reports whether the listing lacks one of the selected paths.
func (l *listing) lacksAny(selected selection) bool {
	for entry := range selected {
		if _, listed := l.find(entry); !listed {
			return true
		}
	}
	return false
}

// isBystander reports whether a partial pass leaves a directory out of its report. That is one
// which the destination has, and which was not selected or differs only in its time.
func (c *copier) isBystander(p *copyPlan, dir Entry) bool {
	if c.selected == nil || !isDir(dir) || !p.existing.hasDir(dir.Path) {
		return false
	}
	old, _ := p.existing.find(dir.Path)
	old.ModTime = dir.ModTime
	isSelected := c.selected[dir.Path] || c.selected[dir.Path+"/"]
	return !isSelected || c.canKeepDir(old, dir.FileInfo)
}

// rootPair holds the IDs of both roots.
type rootPair struct{ from, to FileID }

// noteRoots remembers the roots of a full pass that has ended, which allows partial ones. It
// does not if the source lies within the destination: only whole listings show what that endangers.
func (c *copier) noteRoots(ctx context.Context, p *copyPlan) {
	root := p.source.root()
	if !isDir(root) || c.mayHoldSource(p) {
		return
	}
	to, listed := p.existing.find(".")
	if !listed {
		var err error
		to, err = c.to.Stat(ctx, c.to.root, StatOptions{Follow: true})
		if err != nil {
			return
		}
	}
	c.history.roots = &rootPair{from: root.ID, to: to.ID}
	c.history.destinationMode = to.Mode
	c.history.destinationPath = text.FoldName(p.existing.canonical)
}

// mayHoldSource reports whether a directory below the destination's root may be the source's root.
func (c *copier) mayHoldSource(p *copyPlan) bool {
	rootPath := text.FoldName(p.source.canonical)
	sameName := c.from.Info().Hostname == c.to.Info().Hostname
	return slices.ContainsFunc(p.existing.entries, func(dir Entry) bool {
		if !isDir(dir) || !strings.HasSuffix(rootPath, "/"+text.FoldName(dir.Path)) {
			return false
		}
		samePath := sameName && text.FoldName(path.Join(p.existing.canonical, dir.Path)) == rootPath
		return samePath || dir.ID.Inode == p.source.root().ID.Inode
	})
}
