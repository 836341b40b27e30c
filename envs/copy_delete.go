package envs

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/awf/awf/envs/internal/ignore"
)

// findExtra adds to the plan what only the destination has. The destination's own
// ignore files have shortened its listing already, but the source's count too, and
// may differ or lie above its root.
func (c *copier) findExtra(ctx context.Context, p *plan, existing *listing) error {
	if !slices.ContainsFunc(existing.entries, func(e Entry) bool { _, inSource := p.source.find(e.Path); return !inSource }) {
		return nil // which spares the round trips for the rules
	}
	var unread error
	read := func(file string) ([]byte, error) {
		if inner, within := strings.CutPrefix(path.Dir(file), p.source.canonical+"/"); within && !strings.Contains(inner, ".git") {
			if _, listed := p.source.find(inner); !listed {
				return nil, fs.ErrNotExist
			}
		}
		content, err := ReadFile(ctx, c.from, file)
		if isFatal(err) {
			unread = c.from.name(err)
		}
		return content, err
	}
	var global string
	if info := c.from.Info(); c.opts.Gitignore {
		global = ignore.GlobalFile(info.Home, info.Getenv("XDG_CONFIG_HOME"), read)
	}
	top, err := ignore.Root(p.source.canonical, ignore.Options{
		Exclude: c.opts.Exclude, Gitignore: c.opts.Gitignore, SkipHidden: c.opts.SkipHidden,
		GlobalIgnore: global,
	}, read)
	if err != nil {
		return err
	}

	resumable := map[string]bool{}
	for _, entry := range p.changed {
		if !isSmall(entry) {
			resumable[c.partialOf(entry.Path, entry.Path)] = true
		}
	}
	// Where names ignore case, the old spelling of a renamed entry must go before the new comes.
	respelled := map[string]bool{}
	for _, entry := range p.changed {
		respelled[strings.ToLower(entry.Path)] = true
	}
	rules := map[string]*ignore.Dir{".": top} // of the directories that are not protected
	blocked := map[string]bool{}              // directories where the source has something else
	for _, entry := range existing.entries[1:] {
		dir, name := path.Dir(entry.Path), path.Base(entry.Path)
		wanted, inSource := p.source.find(entry.Path)
		if rules[dir] == nil || resumable[entry.Path] || !inSource && rules[dir].Skips(name, isDir(entry)) {
			continue
		}
		if isDir(entry) {
			rules[entry.Path] = rules[dir].Enter(name)
			blocked[entry.Path] = blocked[dir]
		}
		if isDir(entry) && inSource && wanted.Kind() != KindDir {
			if blocked[entry.Path] = true; !c.canReplace(ctx, p, entry.Path, wanted) {
				rules[entry.Path] = nil
			}
		}
		if inSource || c.opts.Gitignore && name == ".gitignore" && c.stillProtects(ctx, existing, dir) {
			continue
		}
		if p.touchAbove(entry.Path); (blocked[dir] || respelled[strings.ToLower(entry.Path)]) && !c.opts.DryRun {
			p.inTheWay = append(p.inTheWay, entry.Path)
		} else {
			p.extra = append(p.extra, entry.Path)
		}
	}
	return unread
}

// canReplace reports whether a directory may be emptied for what the source has there.
func (c *copier) canReplace(ctx context.Context, p *plan, entry string, with FileInfo) bool {
	if with.Kind() != KindFile {
		return p.isChanged[entry]
	}
	_, err := c.from.Read(ctx, c.from.at(entry), io.Discard, ReadOptions{Length: 1})
	return err == nil
}

// stillProtects reports whether the destination's dir holds more than was listed.
// Without its ignore file, the next pass would delete that.
func (c *copier) stillProtects(ctx context.Context, existing *listing, dir string) bool {
	unlisted := errors.New("unlisted")
	_, err := c.to.Walk(ctx, c.to.at(dir), WalkOptions{Filter: Filter{Exclude: []string{".git"}}}, func(e Entry) error {
		if _, listed := existing.find(path.Join(dir, e.Path)); !listed {
			return unlisted
		}
		return nil
	})
	return err != nil
}
