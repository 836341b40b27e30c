package envs

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/awf/awf/envs/internal/memlimit"
	"github.com/awf/awf/envs/internal/subset"
)

// listing is what one side of a copy holds. The zero value stands for a root that does not exist.
type listing struct {
	// entries starts with the root, ".", and has each directory before what it holds.
	entries []Entry
	// index gives the position of each path in entries.
	index      map[string]int
	unreadable []Unreadable
	// canonical is the root's absolute path, with links resolved.
	canonical string
}

// list describes the side's root and, if recursive, what filter keeps beneath it. Its
// calls overlap, so it takes one round trip. The listing is not nil even with an error.
func (s side) list(ctx context.Context, filter Filter, recursive bool) (*listing, error) {
	return s.listWith(ctx, WalkOptions{Filter: filter}, recursive)
}

// listPaths is list for only some paths, as in [WalkOptions.Paths], or for all if there are none.
func (s side) listPaths(ctx context.Context, filter Filter, paths []string) (*listing, error) {
	return s.listWith(ctx, WalkOptions{Filter: filter, Paths: paths}, true)
}

func (s side) listWith(ctx context.Context, opts WalkOptions, recursive bool) (*listing, error) {
	l := &listing{entries: []Entry{{Path: "."}}, index: map[string]int{".": 0}}
	var root FileInfo
	var canonicalErr, walkErr error
	var calls errgroup.Group
	calls.Go(func() (err error) {
		root, err = s.Stat(ctx, s.root, StatOptions{Follow: true})
		return err
	})
	calls.Go(func() error {
		l.canonical, canonicalErr = s.Canonical(ctx, s.root)
		return nil // The error of Stat comes first, whichever call ends first.
	})
	if recursive {
		walkErr = s.walkInto(ctx, l, opts)
	}
	if err := calls.Wait(); err != nil {
		return &listing{}, err
	}
	if canonicalErr != nil {
		return &listing{}, canonicalErr
	}

	l.entries[0].FileInfo = root
	if root.Kind() != KindDir {
		// The walk began before this was known, and its outcome means nothing.
		l.entries = l.entries[:1]
		l.reindex()
		return l, nil
	}
	return l, walkErr
}

// walkInto adds the entries beneath the side's root to l. It does not trust the machine
// to report a tree, or one that fits in memory.
func (s side) walkInto(ctx context.Context, l *listing, opts WalkOptions) error {
	var only *subset.Set
	if !fitsInRequest(opts.Paths) {
		only = subset.Of(opts.Paths)
		opts.Paths = nil
	}
	var budget memlimit.Budget
	summary, err := s.Walk(ctx, s.root, opts, func(entry Entry) error {
		if !only.Has(entry.Path) {
			return nil
		}
		if _, repeated := l.find(entry.Path); repeated || !l.hasDir(path.Dir(entry.Path)) {
			return fmt.Errorf("the listing is no tree at %q", entry.Path)
		}
		l.index[entry.Path] = len(l.entries)
		l.entries = append(l.entries, entry)
		return budget.Spend(entry.Path, entry.Target)
	})
	if errors.Is(err, memlimit.ErrFull) {
		return tooLarge("list", s.root, memlimit.ErrFull)
	}
	l.unreadable = slices.DeleteFunc(summary.Unreadable, func(u Unreadable) bool { return !only.Has(u.Path) })
	return err
}

// fitsInRequest reports whether paths are few enough to send. More are picked from a whole listing.
func fitsInRequest(paths []string) bool {
	const maxBytes = 128 << 10
	var bytes int
	for _, entry := range paths {
		bytes += len(entry) + 1
	}
	return bytes <= maxBytes
}

func (l *listing) root() Entry { return l.entries[0] }

func (l *listing) find(entry string) (FileInfo, bool) {
	if i, ok := l.index[entry]; ok {
		return l.entries[i].FileInfo, true
	}
	return FileInfo{}, false
}

// hasDir reports whether dir is the root or a listed directory.
func (l *listing) hasDir(dir string) bool {
	info, listed := l.find(dir)
	return dir == "." || listed && info.Kind() == KindDir
}

// hasAllOf reports whether every path of other is also in l.
func (l *listing) hasAllOf(other *listing) bool {
	for _, entry := range other.entries {
		if _, listed := l.find(entry.Path); !listed {
			return false
		}
	}
	return true
}

// removeTree takes dir, and all beneath it, out of the listing.
func (l *listing) removeTree(dir string) {
	l.entries = slices.DeleteFunc(l.entries, func(e Entry) bool {
		return strings.HasPrefix(e.Path+"/", dir+"/")
	})
	l.reindex()
}

func (l *listing) reindex() {
	clear(l.index)
	for i, entry := range l.entries {
		l.index[entry.Path] = i
	}
}
