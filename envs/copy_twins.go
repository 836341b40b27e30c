package envs

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/awf/awf/internal/text"
)

// Some file systems fold names: they ignore letter case, Unicode normalisation or both. Nothing says
// which do, and it may vary by directory. So where two names might be taken for one, which is
// rare, the destination is asked: they are one if both can be found but only one is listed.

// twins holds the changed entries of the source that wait because their names fold like
// others in their directories. It gives, for each, the paths of all that do.
type twins map[string][]string

// withholdTwins finds the twins among the changed entries, and keeps them from being sent.
func (c *copier) withholdTwins(p *copyPlan) twins {
	groups := map[string][]string{}
	for _, entry := range p.source.entries {
		dir, name := path.Split(entry.Path)
		if p.changedBelow[path.Dir(entry.Path)] {
			key := dir + text.FoldName(name)
			groups[key] = append(groups[key], entry.Path)
		}
	}
	waiting := twins{}
	for _, group := range groups {
		for _, entry := range group {
			if len(group) > 1 && p.isChanged[entry] && !p.isHindered[entry] {
				waiting[entry] = group
				c.withheld[entry] = true
			}
		}
	}
	return waiting
}

// admitTwins settles the waiting entries that can be settled now, and at least one: each is either
// released or recorded as failed. Of each group it releases only one, whose fate the next must see.
func (c *copier) admitTwins(ctx context.Context, waiting twins) error {
	names := destinationNames{side: c.to, dirs: map[string]map[string]bool{}}
	released := map[string]bool{}
	for _, entry := range slices.Sorted(maps.Keys(waiting)) {
		group := waiting[entry]
		if released[group[0]] || waiting.holdsParentOf(entry) {
			continue
		}
		delete(waiting, entry)
		if c.isWithheld(path.Dir(entry)) {
			continue
		}

		err := c.checkTwin(ctx, names, entry, group)
		if isFatal(err) {
			return c.to.withHost(err)
		}
		if err != nil {
			c.recordFailure(entry, err)
			continue
		}
		delete(c.withheld, entry)
		released[group[0]] = true
	}
	return nil
}

func (t twins) holdsParentOf(entry string) bool {
	for dir := path.Dir(entry); dir != "."; dir = path.Dir(dir) {
		if t[dir] != nil {
			return true
		}
	}
	return false
}

// checkTwin fails if storing entry would replace another of its group.
func (c *copier) checkTwin(ctx context.Context, names destinationNames, entry string, group []string) error {
	alias, err := names.isAlias(ctx, entry)
	if err != nil || !alias {
		return err
	}
	for _, other := range group {
		listed, err := names.isListed(ctx, other)
		if err != nil {
			return err
		}
		if listed || c.tally.wasCopied(other) {
			reason := fmt.Errorf("this file system takes its name for that of %s: rename or exclude one", other)
			return &Error{Kind: ErrExists, Op: "copy to", Path: c.to.abs(entry), Err: reason}
		}
	}
	return nil
}

// destinationNames asks how the destination spells its entries. It lists each directory once.
type destinationNames struct {
	side
	dirs map[string]map[string]bool
}

// isListed reports whether entry's directory holds exactly its name.
func (d destinationNames) isListed(ctx context.Context, entry string) (bool, error) {
	dir := path.Dir(entry)
	if d.dirs[dir] == nil {
		infos, err := List(ctx, d.ExecutionEnv, d.abs(dir))
		if err != nil {
			return false, err
		}
		d.dirs[dir] = map[string]bool{}
		for _, info := range infos {
			d.dirs[dir][info.Name] = true
		}
	}
	return d.dirs[dir][path.Base(entry)], nil
}

// isAlias reports whether entry can be found, but is listed under another spelling.
func (d destinationNames) isAlias(ctx context.Context, entry string) (bool, error) {
	_, err := d.Stat(ctx, d.abs(entry), StatOptions{})
	if kind := KindOf(err); kind == ErrNotFound || kind == ErrNotDirectory {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	listed, err := d.isListed(ctx, entry)
	return !listed, err
}
