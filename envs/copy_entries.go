package envs

import (
	"context"
	"maps"
	"slices"
)

// entryList names the changes of a conditional copy. In both lists each directory comes before what it holds.
type entryList struct {
	// send holds entries of the source. Their parents are made if they are missing.
	send []Entry
	// remove holds the paths to delete, which is done first.
	remove []string
	// conditions is as [UnpackOptions.If].
	conditions map[string]Condition
}

// copyEntries makes exactly the listed changes, each only if its condition holds. It lists neither side, so
// all but large files and deltas take one round trip. The outcome of each entry goes to opts.OnChange, with its
// [Stored] state. The error that copyEntries returns is one that ends the whole copy.
func copyEntries(ctx context.Context, from, to Location, list entryList, opts CopyOptions) (CopyReport, error) {
	c := newCopier(from, to, opts)
	c.conditions = map[string]Condition{}
	maps.Copy(c.conditions, list.conditions)

	p := newCopyPlan(&listing{}, &listing{})
	// The root is always sent, because no paths at all would stand for the whole tree.
	streamed := []string{"."}
	var assembled []Entry
	for _, entry := range list.send {
		p.addChanged(entry)
		if entry.Kind() == KindFile {
			c.tally.bytesTotal += entry.Size
		}
		old := c.conditions[entry.Path].Info
		switch {
		case entry.Path == ".":
		case isLargeFile(entry), old != nil && c.wantsOldVersion(entry) && isWorthBuildingFrom(*old):
			assembled = append(assembled, entry)
		default:
			streamed = append(streamed, entry.Path)
		}
	}
	err := c.sendPacked(ctx, p, streamed, UnpackOptions{Remove: list.remove, Replace: true, If: c.conditions})
	if err != nil {
		return c.tally.report, err
	}
	assembled = slices.DeleteFunc(assembled, func(entry Entry) bool { return c.isWithheld(entry.Path) })
	err = c.copyLargeFiles(ctx, assembled)
	return c.tally.report, err
}

// conditionsFor returns the conditions on an entry and on the root, or nil if the copy has none.
func (c *copier) conditionsFor(entry string) map[string]Condition {
	if c.conditions == nil {
		return nil
	}
	conditions := map[string]Condition{entry: {Absent: true}}
	for _, name := range []string{".", entry} {
		if want, ok := c.conditions[name]; ok {
			conditions[name] = want
		}
	}
	return conditions
}
