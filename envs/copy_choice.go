package envs

import (
	"context"

	"golang.org/x/sync/errgroup"
)

const statsAtOnce = 512

// wantsOldVersion reports whether it can pay to build an entry from what the destination has.
func (c *copier) wantsOldVersion(entry Entry) bool {
	return entry.Kind() == KindFile && entry.Size >= minDeltaSize && !c.isWithinOneMachine()
}

func isWorthBuildingFrom(old FileInfo) bool { return old.Kind() == KindFile && old.Size >= minOldSize }

// findOldVersions returns the changed files that are too small to go through a partial file,
// but for the old version that the destination has.
func (c *copier) findOldVersions(ctx context.Context, p *copyPlan) map[string]bool {
	if len(p.existing.entries) == 0 {
		return nil
	}
	isListed := c.skipUnchanged || c.opts.Delete
	old := make([]FileInfo, len(p.changed))
	var stats errgroup.Group
	stats.SetLimit(statsAtOnce)
	for i, entry := range p.changed {
		if !c.wantsOldVersion(entry) || isLargeFile(entry) {
			continue
		}
		existing, found := p.existing.find(entry.Path)
		if found || isListed {
			old[i] = existing
			continue
		}
		stats.Go(func() error {
			// Whatever is wrong with the path shows when the file is written.
			old[i], _ = c.to.Stat(ctx, c.to.abs(entry.Path), StatOptions{})
			return nil
		})
	}
	_ = stats.Wait()

	hasOld := map[string]bool{}
	for i, entry := range p.changed {
		if isWorthBuildingFrom(old[i]) {
			hasOld[entry.Path] = true
		}
	}
	return hasOld
}
