package envs

import "context"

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
// all but large files take one round trip. The outcome of each entry goes to opts.OnChange, with its
// [Stored] state. The error that copyEntries returns is one that ends the whole copy.
func copyEntries(ctx context.Context, from, to Location, list entryList, opts CopyOptions) (CopyReport, error) {
	c := newCopier(from, to, opts)
	conditions := list.conditions
	if conditions == nil {
		conditions = map[string]Condition{}
	}

	p := newCopyPlan(&listing{}, &listing{})
	// The root is always sent, because no paths at all would stand for the whole tree.
	streamed := []string{"."}
	for _, entry := range list.send {
		p.addChanged(entry)
		if entry.Kind() == KindFile {
			c.tally.bytesTotal += entry.Size
		}
		if entry.Path != "." {
			streamed = append(streamed, entry.Path)
		}
	}
	err := c.sendPacked(ctx, p, streamed, UnpackOptions{Remove: list.remove, Replace: true, If: conditions})
	return c.tally.report, err
}
