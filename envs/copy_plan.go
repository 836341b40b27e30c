package envs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/awf/awf/envs/internal/owners"
)

const (
	// largeFile is the size from which a file goes by blocks.
	largeFile = 16 << 20
	// comparers is how many files are compared at once, to hide the round trips.
	comparers = 32
)

// plan is what a copy has to do.
type plan struct {
	source    *listing
	changed   []Entry
	isChanged map[string]bool
	// touched holds the directories in which something changes.
	touched map[string]bool
	// extra is deleted last. inTheWay fills directories that files replace, and goes first.
	extra, inTheWay []string
}

func isDir(e Entry) bool   { return e.Kind() == KindDir }
func isSmall(e Entry) bool { return e.Kind() != KindFile || e.Size < largeFile }

// paths returns the entries to send that keep accepts, with the directories above them.
func (p *plan) paths(keep func(Entry) bool) (paths []string) {
	for _, entry := range p.source.entries {
		if (p.isChanged[entry.Path] || p.touched[entry.Path] && isDir(entry)) && keep(entry) {
			paths = append(paths, entry.Path)
		}
	}
	return paths
}

func (p *plan) touchAbove(entry string) {
	for dir := path.Dir(entry); !p.touched[dir]; dir = path.Dir(dir) {
		p.touched[dir] = true
	}
}

func (c *copier) plan(ctx context.Context) (*plan, error) {
	p := &plan{isChanged: map[string]bool{}, touched: map[string]bool{}}
	var existing *listing
	var listing errgroup.Group
	listing.Go(func() (err error) {
		if existing, err = c.to.list(ctx, c.opts.Filter, c.compare || c.opts.Delete); KindOf(err) == ErrNotFound {
			return nil
		}
		return c.to.name(err)
	})
	var err error
	p.source, err = c.from.list(ctx, c.opts.Filter, true)
	if err = cmp.Or(c.from.name(err), listing.Wait()); err != nil {
		return nil, err
	}
	if err := c.separate(p.source, existing); err != nil {
		return nil, err
	}
	if c.to.Info().User == "root" {
		for i, entry := range p.source.entries {
			p.source.entries[i].Mode = owners.ModeUnderRoot(entry.Mode, entry.UID)
		}
	}
	for _, missed := range p.source.unreadable {
		c.sourceFailure(missed.Path, &Error{Kind: missed.Kind, Op: "read", Path: c.from.at(missed.Path), Err: errors.New(missed.Message)})
	}

	same, err := c.findUnchanged(ctx, p.source, existing)
	if err != nil {
		return nil, err
	}
	for i, entry := range p.source.entries {
		switch kind := entry.Kind(); {
		case same[i]:
			c.report.Unchanged++
		case i > 0 && kind != KindFile && kind != KindDir && kind != KindSymlink:
			c.note(Change{Path: entry.Path, Action: ActionSkipped, Err: c.from.name(fmt.Errorf("%s is a %s, which is not copied", c.from.at(entry.Path), kind))})
		default:
			p.changed, p.isChanged[entry.Path] = append(p.changed, entry), true
			if p.touchAbove(entry.Path); kind == KindFile {
				c.total += entry.Size
			}
		}
	}
	if c.opts.Delete && isDir(p.source.entries[0]) {
		err = c.findExtra(ctx, p, existing)
	}
	return p, err
}

// separate keeps a tree from being copied into itself, or deleted by its own copy.
func (c *copier) separate(source, existing *listing) error {
	if len(existing.entries) == 0 || c.from.Info().Hostname != c.to.Info().Hostname {
		return nil
	}
	if inner, within := source.holds(existing); within {
		source.drop(inner)
	} else if _, within := existing.holds(source); within && c.opts.Delete {
		return c.to.name(&Error{Kind: ErrInvalid, Op: "copy to", Path: c.to.root, Err: errors.New("it holds the source, which would be deleted")})
	}
	return nil
}

// findUnchanged says which entries of source need not be sent. A file that differs
// only in mode or time is put right at once.
func (c *copier) findUnchanged(ctx context.Context, source, existing *listing) ([]bool, error) {
	same := make([]bool, len(source.entries))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(comparers)
	for i, entry := range source.entries {
		old, found := existing.find(entry.Path)
		sameTime := old.ModTime.Equal(entry.ModTime) || old.ModTime.Equal(entry.ModTime.Truncate(time.Second)) // as some file systems keep it
		switch {
		case !c.compare || !found || old.Kind() != entry.Kind():
		case entry.Kind() == KindSymlink:
			same[i] = old.Target == entry.Target
		case entry.Kind() == KindDir:
			same[i] = i == 0 || old.Mode == entry.Mode && sameTime
		case entry.Kind() != KindFile || old.Size != entry.Size:
		case !c.opts.Checksum && (!sameTime || old.Mode == entry.Mode):
			same[i] = sameTime
		default:
			group.Go(func() error {
				err := c.reuse(ctx, entry, old.Mode == entry.Mode && sameTime)
				if same[i] = err == nil; isFatal(err) {
					return err
				}
				return nil // sending it will show what is wrong, if anything
			})
		}
	}
	return same, group.Wait()
}

// reuse keeps the destination's file if its content is right.
func (c *copier) reuse(ctx context.Context, entry Entry, sameAttributes bool) error {
	if c.opts.Checksum {
		var theirs []Digest
		var hashing errgroup.Group
		hashing.Go(func() (err error) {
			theirs, err = c.to.Hash(ctx, c.to.at(entry.Path), HashOptions{})
			return c.to.name(err)
		})
		ours, err := c.from.Hash(ctx, c.from.at(entry.Path), HashOptions{})
		if err = cmp.Or(hashing.Wait(), c.from.name(err)); err != nil || !slices.Equal(ours, theirs) {
			return cmp.Or(err, fs.ErrInvalid)
		}
	}
	if sameAttributes {
		return nil
	} else if c.opts.DryRun {
		return fs.ErrInvalid
	}
	return c.to.name(c.to.setAttributes(ctx, c.to.at(entry.Path), entry.FileInfo))
}

func (s side) setAttributes(ctx context.Context, file string, like FileInfo) error {
	var both errgroup.Group
	both.Go(func() error { return s.Chmod(ctx, file, like.Mode) })
	both.Go(func() error { return s.Chtimes(ctx, file, time.Time{}, like.ModTime) })
	return both.Wait()
}

// isFatal reports whether err ends a whole copy, rather than one file's.
func isFatal(err error) bool {
	kind := KindOf(err)
	return kind == ErrConnectionLost || kind == ErrAborted || kind == ErrTimeout
}
