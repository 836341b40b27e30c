package envs

import (
	"context"
	"fmt"
	"path"
	"slices"

	"golang.org/x/sync/errgroup"
	"golang.org/x/text/unicode/norm"

	"github.com/awf/awf/internal/text"
)

// respelling is an entry whose name has another case at the destination.
type respelling struct {
	// entry is the source's path, and oldName the last element of the destination's.
	entry, oldName string
}

// matchSpellings rewrites the destination's listing in the source's spellings, where its
// file system takes both for one name. Such an entry is then compared, and never deleted.
// If the source has both spellings, the one that the destination lacks fails.
func (c *copier) matchSpellings(ctx context.Context, source, existing *listing) ([]respelling, error) {
	twins, err := c.findTwins(ctx, source, existing)
	if err != nil || len(twins) == 0 {
		return nil, err
	}

	var respellings []respelling
	newPaths := map[string]string{".": "."}
	for i, old := range existing.entries[1:] {
		oldName := path.Base(old.Path)
		dir := newPaths[path.Dir(old.Path)]
		newPath := path.Join(dir, oldName)
		for _, twin := range twins[old.Path] {
			if _, listed := source.find(twin); !listed || path.Dir(twin) != dir {
				continue
			}
			if _, taken := source.find(newPath); taken {
				err := fmt.Errorf("the file system takes it for %s, which the source has too", newPath)
				c.recordFailure(twin, &Error{Kind: ErrExists, Op: "copy to", Path: c.to.abs(twin), Err: err})
				source.removeTree(twin)
				continue
			}
			newPath = twin
		}
		// Some file systems choose the form of accents themselves, so only case is worth correcting.
		if norm.NFD.String(path.Base(newPath)) != norm.NFD.String(oldName) {
			respellings = append(respellings, respelling{entry: newPath, oldName: oldName})
		}
		newPaths[old.Path] = newPath
		existing.entries[i+1].Path = newPath
	}
	existing.reindex()
	return respellings, nil
}

// findTwins returns, for paths of the destination, the paths of the source that lead to
// the same file there under another last name. It asks the destination about each likely one.
func (c *copier) findTwins(ctx context.Context, source, existing *listing) (map[string][]string, error) {
	if len(existing.entries) < 2 || existing.hasAllOf(source) {
		return nil, nil
	}
	byFolded := map[string][]Entry{}
	for _, old := range existing.entries {
		folded := text.FoldName(old.Path)
		byFolded[folded] = append(byFolded[folded], old)
	}

	twinOf := make([]string, len(source.entries))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(comparisonsAtOnce)
	for i, entry := range source.entries {
		if _, listed := existing.find(entry.Path); listed {
			continue
		}
		likely := byFolded[text.FoldName(entry.Path)]
		sameName := func(old Entry) bool { return path.Base(old.Path) == path.Base(entry.Path) }
		if len(likely) == 0 || slices.ContainsFunc(likely, sameName) {
			continue
		}
		group.Go(func() (err error) {
			twinOf[i], err = c.to.whichIsAt(ctx, entry.Path, likely)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}

	twins := map[string][]string{}
	for i, old := range twinOf {
		if old != "" {
			twins[old] = append(twins[old], source.entries[i].Path)
		}
	}
	return twins, nil
}

// whichIsAt returns the path of the candidate that entry leads to, or "" if there is none.
func (s side) whichIsAt(ctx context.Context, entry string, candidates []Entry) (string, error) {
	found, err := s.Stat(ctx, s.abs(entry), StatOptions{})
	if isFatal(err) {
		return "", s.withHost(err)
	}
	if err != nil {
		return "", nil
	}
	for _, candidate := range candidates {
		if candidate.ID == found.ID {
			return candidate.Path, nil
		}
	}
	// Some file systems number a file anew under each of its names.
	only := candidates[0]
	if len(candidates) == 1 && only.Mode == found.Mode && only.Size == found.Size && only.ModTime.Equal(found.ModTime) {
		return only.Path, nil
	}
	return "", nil
}

// respell gives entries of the destination the case that they have in the source. It goes by
// way of a third name, because renaming a file to another of its names may do nothing.
func (c *copier) respell(ctx context.Context, respellings []respelling) error {
	for _, r := range respellings {
		err := c.withSetAside(ctx, path.Join(path.Dir(r.entry), r.oldName), func(aside string) (bool, error) {
			err := c.to.Rename(ctx, c.to.abs(aside), c.to.abs(r.entry))
			return err == nil, c.to.withHost(err)
		})
		// After any other error the old spelling stays, which names the entry just as well.
		if isFatal(err) {
			return err
		}
	}
	return nil
}
