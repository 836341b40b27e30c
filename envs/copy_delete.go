package envs

import (
	"context"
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
		if inner, within := strings.CutPrefix(path.Dir(file), c.from.root+"/"); within && !strings.Contains(inner, ".git") {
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
	top, err := ignore.Root(c.from.root, ignore.Options{
		Exclude: c.opts.Exclude, Gitignore: c.opts.Gitignore, SkipHidden: c.opts.SkipHidden,
		GlobalIgnore: global,
	}, read)
	if err != nil {
		return err
	}

	resumable := map[string]bool{}
	for _, entry := range p.changed {
		if !isSmall(entry) {
			resumable[partialOf(entry.Path)] = true
		}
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
			blocked[entry.Path] = blocked[dir] || inSource && wanted.Kind() != KindDir
		}
		if inSource {
			continue
		}
		if p.touchAbove(entry.Path); blocked[dir] && !c.opts.DryRun {
			p.inTheWay = append(p.inTheWay, entry.Path)
		} else {
			p.extra = append(p.extra, entry.Path)
		}
	}
	return unread
}
