package envs

import (
	"context"
	"errors"
	"io"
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
	if p.source.hasAllOf(existing) {
		return nil // This spares the round trips that read the ignore files.
	}
	ignoreFiles := &ignoreFileReader{ctx: ctx, from: c.from, source: p.source}
	rootRules, err := ignoreFiles.rootRules(c.opts.Filter)
	if err != nil {
		return err
	}

	resumable := map[string]bool{}    // the partial files that this copy will go on with
	changedLower := map[string]bool{} // the changed paths, in lower case
	for _, entry := range p.changed {
		changedLower[strings.ToLower(entry.Path)] = true
		if isLargeFile(entry) {
			resumable[c.partialPath(entry.Path, entry.Path)] = true
		}
	}

	// rules holds the directories from which entries may be deleted. All others are protected.
	rules := map[string]*ignore.Dir{".": rootRules}
	// displaced holds the directories that a file or a link will replace, and those beneath them.
	displaced := map[string]bool{}

	for _, entry := range existing.entries[1:] {
		dir, name := path.Dir(entry.Path), path.Base(entry.Path)
		if rules[dir] == nil || resumable[entry.Path] {
			continue
		}
		wanted, inSource := p.source.find(entry.Path)
		if !inSource && rules[dir].Skips(name, isDir(entry)) {
			continue
		}

		if isDir(entry) {
			replaced := inSource && wanted.Kind() != KindDir
			displaced[entry.Path] = displaced[dir] || replaced
			rules[entry.Path] = rules[dir].Enter(name)
			if replaced && !c.canSend(ctx, p, entry.Path, wanted) {
				delete(rules, entry.Path) // It must not be emptied for something that will not come.
			}
		}
		if inSource {
			continue
		}
		// Without its ignore file, the next copy would delete what that file protects.
		if c.opts.Gitignore && name == ".gitignore" && c.holdsUnlisted(ctx, existing, dir) {
			continue
		}

		// Where names ignore case, deleting the old spelling of a renamed entry last
		// would delete what has just been copied.
		inTheWay := displaced[dir] || changedLower[strings.ToLower(entry.Path)]
		if inTheWay && !c.opts.DryRun {
			p.deleteFirst = append(p.deleteFirst, entry.Path)
		} else {
			p.deleteLast = append(p.deleteLast, entry.Path)
		}
		p.markParents(entry.Path)
	}
	return ignoreFiles.fatal
}

// canSend reports whether an entry of the source that is no directory can be expected to arrive.
func (c *copier) canSend(ctx context.Context, p *copyPlan, entry string, info FileInfo) bool {
	if info.Kind() != KindFile {
		return p.isChanged[entry]
	}
	_, err := c.from.Read(ctx, c.from.abs(entry), io.Discard, ReadOptions{Length: 1})
	return err == nil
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
	opts := ignore.Options{Exclude: filter.Exclude, Gitignore: filter.Gitignore, SkipHidden: filter.SkipHidden}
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
