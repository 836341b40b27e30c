package envs

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
)

// obstacle is a directory of the destination where the source has a file or a link, or a
// file where it has a directory. It is deleted only once all that replaces it has arrived.
type obstacle struct {
	// entry is the source's, and below is what that holds.
	entry Entry
	below []Entry
	// holds is what the obstacle holds, with each directory before its content.
	holds []string
}

// sends returns the entries that replace the obstacle.
func (o obstacle) sends() []Entry { return append([]Entry{o.entry}, o.below...) }

// plan returns a plan that sends only what replaces the obstacle, which is part of whole.
func (o obstacle) plan(whole *copyPlan) *copyPlan {
	source := &listing{index: map[string]int{}}
	for _, dir := range parentsOf(o.entry.Path) {
		info, _ := whole.source.find(dir)
		source.entries = append(source.entries, Entry{Path: dir, FileInfo: info})
	}
	source.entries = append(source.entries, o.sends()...)
	source.reindex()

	p := newCopyPlan(source, whole.existing)
	for _, entry := range o.sends() {
		p.addChanged(entry)
	}
	return p
}

// planFileObstacles adds to the plan the files that are in the way of a directory.
func (p *copyPlan) planFileObstacles() {
	indexOf := map[string]int{}
	for _, entry := range p.changed {
		old, exists := p.existing.find(entry.Path)
		i, isBelow := indexOf[path.Dir(entry.Path)]
		switch {
		case isBelow:
			p.obstacles[i].below = append(p.obstacles[i].below, entry)
		case isDir(entry) && exists && old.Kind() == KindFile:
			i = len(p.obstacles)
			p.obstacles = append(p.obstacles, obstacle{entry: entry})
		default:
			continue
		}
		indexOf[entry.Path] = i
		p.isHindered[entry.Path] = true
	}
}

// replaceObstacles replaces one obstacle after another, as long as nothing has failed.
// It returns only an error that ends the whole copy.
func (c *copier) replaceObstacles(ctx context.Context, p *copyPlan) error {
	for _, o := range p.obstacles {
		if c.tally.hasFailed() {
			c.recordObstacleStays(o)
			continue
		}
		if err := c.replaceObstacle(ctx, o.plan(p), o); err != nil {
			return err
		}
	}
	return nil
}

func (c *copier) recordObstacleStays(o obstacle) {
	reason := errors.New("something else is in its way, and nothing is deleted after a failure")
	err := &Error{Kind: ErrExists, Op: "copy to", Path: c.to.abs(o.entry.Path), Err: reason}
	c.tally.record(Change{Path: o.entry.Path, Action: ActionSkipped, Err: c.to.withHost(err)})
}

// replaceObstacle carries out p, which is the obstacle's own plan.
func (c *copier) replaceObstacle(ctx context.Context, p *copyPlan, o obstacle) error {
	err := c.withSetAside(ctx, o.entry.Path, func(aside string) (arrived bool, err error) {
		c.tally.holdCopies()
		err = c.sendChanges(ctx, p)
		arrived = err == nil && !c.tally.hasFailed()
		c.tally.settleCopies(arrived)
		if !arrived {
			// What has arrived makes way for the obstacle again. If it cannot, the rename says so.
			ctx, cancel := c.to.cleanupContext(ctx)
			defer cancel()
			_ = c.to.Remove(ctx, c.to.abs(o.entry.Path), RemoveOptions{Recursive: true, MissingOK: true})
			return false, err
		}

		remove := []string{aside}
		for _, held := range o.holds {
			remove = append(remove, aside+strings.TrimPrefix(held, o.entry.Path))
		}
		c.tally.reportAs(aside, o.entry.Path)
		return true, c.sendStream(ctx, p, p.pathsToSend(isDir), remove)
	})
	if err == nil || isFatal(err) {
		return err
	}
	c.tally.record(Change{Path: o.entry.Path, Action: ActionFailed, Err: err})
	return nil
}

// withSetAside gives an entry of the destination a hidden name in its directory, and calls
// use with that path. Unless use reports that it is done with it, the entry is put back.
func (c *copier) withSetAside(
	ctx context.Context, entry string, use func(aside string) (done bool, err error),
) error {
	dir := path.Dir(entry)
	restoreMode := c.to.grantAccess(ctx, c.to.abs(dir))
	defer restoreMode()

	aside := path.Join(dir, ".awf-"+strings.ToLower(rand.Text())+"-"+stemOf(path.Base(entry))+".old")
	if err := c.to.Rename(ctx, c.to.abs(entry), c.to.abs(aside)); err != nil {
		return c.to.withHost(err)
	}
	done, useErr := use(aside)
	if done {
		return useErr
	}

	ctx, cancel := c.to.cleanupContext(ctx)
	defer cancel()
	restoreAgain := c.to.grantAccess(ctx, c.to.abs(dir)) // A stream may have restored the mode.
	defer restoreAgain()
	if err := c.to.Rename(ctx, c.to.abs(aside), c.to.abs(entry)); err != nil {
		return c.to.withHost(fmt.Errorf("%s is left at %s: %w", c.to.abs(entry), c.to.abs(aside), err))
	}
	return useErr
}

// isSetAside reports whether a name is one that withSetAside gives.
func isSetAside(name string) bool {
	return strings.HasPrefix(name, ".awf-") && strings.HasSuffix(name, ".old")
}

// recordLeftAside tells the caller of something that a copy has set aside and never put back.
func (c *copier) recordLeftAside(entry string) {
	reason := errors.New("an interrupted copy set it aside, and it may be the only copy: rename or remove it")
	err := &Error{Kind: ErrExists, Op: "keep", Path: c.to.abs(entry), Err: reason}
	c.tally.record(Change{Path: entry, Action: ActionSkipped, Err: c.to.withHost(err)})
}

// grantAccess gives its owner full access to dir, until restore is called. It ignores
// failures, because the change that follows reports them better.
func (s side) grantAccess(ctx context.Context, dir string) (restore func()) {
	info, err := s.Stat(ctx, dir, StatOptions{Follow: true})
	if err != nil || info.Mode&0o700 == 0o700 {
		return func() {}
	}
	if err := s.Chmod(ctx, dir, info.Mode|0o700); err != nil {
		return func() {}
	}
	return func() { _ = s.Chmod(ctx, dir, info.Mode) }
}

// parentsOf returns the directories above an entry, starting with the root.
func parentsOf(entry string) []string {
	var parents []string
	for entry != "." {
		entry = path.Dir(entry)
		parents = append(parents, entry)
	}
	slices.Reverse(parents)
	return parents
}
