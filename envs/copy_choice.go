package envs

import (
	"context"

	"golang.org/x/sync/errgroup"
)

const statsAtOnce = 512

// findOldVersions returns the changed files that are too small to go through a partial file,
// but for the old version that the destination has.
func (c *copier) findOldVersions(ctx context.Context, p *copyPlan) map[string]bool {
	if c.isWithinOneMachine() || len(p.existing.entries) == 0 {
		return nil
	}
	isListed := c.skipUnchanged || c.opts.Delete
	old := make([]FileInfo, len(p.changed))
	var stats errgroup.Group
	stats.SetLimit(statsAtOnce)
	for i, entry := range p.changed {
		if entry.Kind() != KindFile || entry.Size < minDeltaSize || isLargeFile(entry) {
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
		if old[i].Size >= minOldSize && old[i].Kind() == KindFile {
			hasOld[entry.Path] = true
		}
	}
	return hasOld
}
