package envs

import (
	"context"
	"path"
	"slices"
)

// isWithheld reports whether an entry, or a directory above it, has failed or must wait.
func (c *copier) isWithheld(entry string) bool {
	if len(c.withheld) == 0 {
		return false
	}
	for entry != "." && !c.withheld[entry] {
		entry = path.Dir(entry)
	}
	return c.withheld[entry]
}

// sendChanges sends all that has changed. It returns only an error that ends the whole copy.
//
// That takes one round, unless the source has twins. Each of those waits for a round in which
// the destination can show whether it takes the name for that of another.
func (c *copier) sendChanges(ctx context.Context, p *copyPlan) error {
	p.byDelta = c.findOldVersions(ctx, p)
	waiting := c.withholdTwins(p)
	sent := map[string]bool{}
	for {
		if err := c.admitTwins(ctx, waiting); err != nil {
			return err
		}
		isDue := func(entry Entry) bool { return !sent[entry.Path] && !c.isWithheld(entry.Path) }
		due := p.pathsToSend(isDue)

		// Directories go in every round, so that they are writable during it.
		streamed := p.pathsToSend(func(entry Entry) bool {
			return isDir(entry) || isStreamed(entry) && !p.byDelta[entry.Path] && isDue(entry)
		})
		if err := c.sendStream(ctx, p, streamed, nil); err != nil {
			return err
		}
		large := slices.DeleteFunc(p.largeFiles(), func(entry Entry) bool { return !isDue(entry) })
		if err := c.copyLargeFiles(ctx, large); err != nil {
			return err
		}
		if len(waiting) == 0 {
			return nil
		}
		for _, entry := range due {
			sent[entry] = true
		}
	}
}
