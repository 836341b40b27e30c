package envs

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"strings"

	"github.com/awf/awf/envs/internal/ignore"
)

// planDeletions adds to the plan what only the destination has, unless the filter protects it.
//
// The destination's own ignore files have been applied to its listing already. The source's
// protect too, and are applied here, because they may differ or lie above the source's root.
func (c *copier) planDeletions(ctx context.Context, p *copyPlan, existing *listing) error {
	ignoreFiles := &ignoreFileReader{ctx: ctx, from: c.from, source: p.source}
	rootRules, err := ignoreFiles.rootRules(c.opts.Filter)
	if err != nil {
		return err
	}

	resumable := map[string]bool{} // the partial files that this copy will go on with
	for _, entry := range p.changed {
		if isLargeFile(entry) {
			resumable[c.partialPath(entry.Path, entry.Path)] = true
		}
	}

	// rules holds the directories from which entries may be deleted. All others are protected.
	rules := map[string]*ignore.Dir{".": rootRules}
	// obstacleOf gives the obstacle that a directory is, or lies in.
	obstacleOf := map[string]*obstacle{}
	var obstacles []*obstacle

	for _, entry := range existing.entries[1:] {
		dir, name := path.Dir(entry.Path), path.Base(entry.Path)
		if rules[dir] == nil || resumable[entry.Path] {
			continue
		}
		wanted, inSource := p.source.find(entry.Path)
		verdict := ignore.Keep
		if !inSource {
			verdict = rules[dir].Judge(name, isDir(entry))
		}
		if verdict == ignore.Skip {
			continue
		}
		if !inSource && isSetAside(name) {
			c.recordLeftAside(entry.Path)
			continue
		}

		if isDir(entry) {
			rules[entry.Path] = rules[dir].Enter(name)
			obstacleOf[entry.Path] = obstacleOf[dir]
		}
		if isDir(entry) && inSource && wanted.Kind() != KindDir {
			o := &obstacle{entry: Entry{Path: entry.Path, FileInfo: wanted}}
			obstacleOf[entry.Path] = o
			obstacles = append(obstacles, o)
		}
		// An ignored directory stays, even if something in it is deleted.
		if inSource || verdict == ignore.Search {
			continue
		}
		// Without its ignore file, the next copy would delete what that file protects.
		if c.opts.Gitignore && name == ".gitignore" && c.holdsUnlisted(ctx, existing, dir) {
			continue
		}

		if o := obstacleOf[dir]; o != nil {
			o.holds = append(o.holds, entry.Path)
			continue
		}
		p.deletions = append(p.deletions, entry.Path)
		p.markParents(entry.Path)
	}
	if ignoreFiles.fatal != nil {
		return ignoreFiles.fatal
	}
	return c.planObstacles(ctx, p, obstacles)
}

// planObstacles adds to the plan the obstacles that can go as a whole, for an entry that is
// sent. One that holds something protected is left as it is, and that entry fails.
func (c *copier) planObstacles(ctx context.Context, p *copyPlan, obstacles []*obstacle) error {
	for _, o := range obstacles {
		if len(o.holds) == 0 || !p.isChanged[o.entry.Path] {
			continue
		}
		stays, err := c.findStaying(ctx, p.existing, append([]string{o.entry.Path}, o.holds...))
		if err != nil {
			return err
		}
		if len(stays) == 0 {
			p.obstacles = append(p.obstacles, *o)
			p.isHindered[o.entry.Path] = true
		}
	}
	return nil
}

// findStaying returns the directories among paths that hold, or may hold, something that
// is not among paths. Deleting the paths leaves these, and the directories above them.
func (c *copier) findStaying(ctx context.Context, existing *listing, paths []string) (map[string]bool, error) {
	doomed := map[string]bool{}
	for _, entry := range paths {
		doomed[entry] = true
	}

	stays := map[string]bool{}
	for _, top := range paths {
		if !existing.hasDir(top) || doomed[path.Dir(top)] {
			continue
		}
		summary, err := c.to.Walk(ctx, c.to.abs(top), WalkOptions{}, func(e Entry) error {
			entry := path.Join(top, e.Path)
			if !doomed[entry] && doomed[path.Dir(entry)] {
				stays[path.Dir(entry)] = true
			}
			return nil
		})
		if isFatal(err) {
			return nil, c.to.withHost(err)
		}
		if err != nil {
			stays[top] = true
		}
		for _, missed := range summary.Unreadable {
			stays[path.Join(top, missed.Path)] = true
		}
	}
	return stays, nil
}

// holdsUnlisted reports whether the destination's dir holds something, other than .git,
// that the filter left out of its listing. If that cannot be found out, it reports true.
func (c *copier) holdsUnlisted(ctx context.Context, existing *listing, dir string) bool {
	opts := WalkOptions{Filter: Filter{Exclude: []string{".git"}}}
	_, err := c.to.Walk(ctx, c.to.abs(dir), opts, func(e Entry) error {
		if _, listed := existing.find(path.Join(dir, e.Path)); !listed {
			return errors.New("unlisted")
		}
		return nil
	})
	return err != nil
}

// ignoreFileReader reads the source's ignore files for package ignore.
type ignoreFileReader struct {
	ctx    context.Context
	from   side
	source *listing
	// fatal is an error that ends the copy. Package ignore takes any failure for a missing
	// file, so the rules are incomplete once this is set.
	fatal error
}

// rootRules returns the rules of filter for the source's root. Those for the directories
// beneath it are read as they are entered.
func (r *ignoreFileReader) rootRules(filter Filter) (*ignore.Dir, error) {
	opts := ignore.Options{
		Exclude:    filter.Exclude,
		Gitignore:  filter.Gitignore,
		Include:    filter.Include,
		SkipHidden: filter.SkipHidden,
	}
	if filter.Gitignore {
		info := r.from.Info()
		opts.GlobalIgnore = ignore.GlobalFile(info.Home, info.Getenv("XDG_CONFIG_HOME"), r.read)
	}
	return ignore.Root(r.source.canonical, opts, r.read)
}

func (r *ignoreFileReader) read(file string) ([]byte, error) {
	// A directory that is not in the source's listing needs no round trip, except
	// for .git, which is never listed.
	dir, inTree := strings.CutPrefix(path.Dir(file), r.source.canonical+"/")
	if inTree && !strings.Contains(dir, ".git") {
		if _, listed := r.source.find(dir); !listed {
			return nil, fs.ErrNotExist
		}
	}

	content, err := ReadFile(r.ctx, r.from, file)
	if isFatal(err) {
		r.fatal = r.from.withHost(err)
	}
	return content, err
}
