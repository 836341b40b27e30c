package envs

import (
	"context"
	"maps"
	"path"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/awf/awf/envs/internal/ignore"
	"github.com/awf/awf/envs/internal/subset"
)

// dirsReadAtOnce is how many directories listIgnored reads at a time, so that round trips overlap.
const dirsReadAtOnce = 32

// GitignoreFiles returns the absolute paths of the files that decide what [Filter.Gitignore]
// keeps of the tree at root, other than the tree's own .gitignore files and the user's
// settings. They are the indexes and exclude lists of its repository and submodules, and
// the .gitignore files above it. They need not exist. To follow a filtered tree, watch these too.
func GitignoreFiles(ctx context.Context, env Files, root string) ([]string, error) {
	root, err := env.Canonical(ctx, root)
	if err != nil {
		return nil, err
	}
	var fatal error
	files := ignore.RuleFiles(root, func(file string) ([]byte, error) {
		content, err := ReadFile(ctx, env, file)
		if isFatal(err) {
			fatal = err
		}
		return content, err
	})
	return files, fatal
}

// listIgnored adds to the destination's listing what is ignored there but not in the source,
// such as a file that only the source's repository tracks. Otherwise that would be sent
// every time, and never deleted. It adds only what is in only.
func (c *copier) listIgnored(ctx context.Context, source, existing *listing, only *subset.Set) error {
	compares := c.skipUnchanged || c.opts.Delete || c.opts.DryRun
	if !c.opts.Gitignore || !compares || len(existing.entries) == 0 || !isDir(existing.root()) {
		return nil
	}
	wanted, err := c.keptBySource(ctx, source)
	if err != nil {
		return err
	}
	maps.DeleteFunc(wanted, func(entry string, _ bool) bool {
		_, listed := existing.find(entry)
		return listed || !only.Has(entry)
	})

	// Each round looks in the listed directories that lack something, and may list more of them.
	searched := map[string]bool{}
	for {
		var dirs []string
		for entry := range wanted {
			if dir := path.Dir(entry); !searched[dir] && existing.hasDir(dir) {
				searched[dir] = true
				dirs = append(dirs, dir)
			}
		}
		if len(dirs) == 0 {
			return nil
		}
		slices.Sort(dirs)
		found, err := c.to.findIn(ctx, dirs, wanted)
		if err != nil {
			return c.to.withHost(err)
		}
		for _, entry := range found {
			delete(wanted, entry.Path)
			existing.index[entry.Path] = len(existing.entries)
			existing.entries = append(existing.entries, entry)
		}
	}
}

// keptBySource returns paths that the source does not ignore, and whether each is a directory.
// For a copy that deletes, they include the tracked files that the source lacks.
func (c *copier) keptBySource(ctx context.Context, source *listing) (map[string]bool, error) {
	kept := map[string]bool{}
	for _, entry := range source.entries {
		kept[entry.Path] = isDir(entry)
	}
	nothingGone := c.selected != nil && !source.lacksAny(c.selected)
	if !c.opts.Delete || !isDir(source.root()) || nothingGone {
		return kept, nil
	}

	ignoreFiles := &ignoreFileReader{ctx: ctx, from: c.from, source: source}
	rules, err := ignoreFiles.rootRules(c.opts.Filter)
	if err != nil {
		return nil, err
	}
	for _, file := range rules.Tracked() {
		for entry := file; ; entry = path.Dir(entry) {
			if _, known := kept[entry]; known {
				break
			}
			kept[entry] = entry != file
		}
	}
	return kept, ignoreFiles.fatal
}

// findIn returns the entries of dirs whose paths are in wanted, which also says whether
// each must be a directory. A directory that cannot be read holds none.
func (s side) findIn(ctx context.Context, dirs []string, wanted map[string]bool) ([]Entry, error) {
	found := make([][]Entry, len(dirs))
	var reads errgroup.Group
	reads.SetLimit(dirsReadAtOnce)
	for i, dir := range dirs {
		reads.Go(func() error {
			infos, err := List(ctx, s, s.abs(dir))
			if isFatal(err) {
				return err
			}
			for _, info := range infos {
				entry := Entry{Path: path.Join(dir, info.Name), FileInfo: info}
				wantsDir, isWanted := wanted[entry.Path]
				if isWanted && wantsDir == isDir(entry) && path.Dir(entry.Path) == dir {
					found[i] = append(found[i], entry)
				}
			}
			return nil
		})
	}
	err := reads.Wait()
	return slices.Concat(found...), err
}
