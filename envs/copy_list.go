package envs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/awf/awf/envs/internal/memlimit"
)

// listing is a tree's entries, starting with ".", each directory before what it holds.
type listing struct {
	entries    []Entry
	index      map[string]int
	unreadable []Unreadable
	canonical  string // the root, with links resolved
}

func (l *listing) find(entry string) (FileInfo, bool) {
	if i, ok := l.index[entry]; ok {
		return l.entries[i].FileInfo, true
	}
	return FileInfo{}, false
}

// list takes one round trip. Unless deep, it lists only the root.
func (s side) list(ctx context.Context, filter Filter, deep bool) (*listing, error) {
	l := &listing{entries: []Entry{{Path: "."}}, index: map[string]int{".": 0}}
	var root FileInfo
	var stat errgroup.Group
	var canonicalErr, walkErr error
	stat.Go(func() (err error) {
		root, err = s.Stat(ctx, s.root, StatOptions{Follow: true})
		return err
	})
	stat.Go(func() error {
		l.canonical, canonicalErr = s.Canonical(ctx, s.root)
		return nil
	})
	if deep {
		walkErr = s.walk(ctx, l, filter)
	}
	if err := cmp.Or(stat.Wait(), canonicalErr); err != nil {
		return &listing{}, err
	}
	if l.entries[0].FileInfo = root; root.Kind() != KindDir {
		l.entries, l.index, walkErr = l.entries[:1], map[string]int{".": 0}, nil
	}
	return l, walkErr
}

func (s side) walk(ctx context.Context, l *listing, filter Filter) error {
	var budget memlimit.Budget
	summary, err := s.Walk(ctx, s.root, WalkOptions{Filter: filter}, func(entry Entry) error {
		dir := path.Dir(entry.Path)
		_, repeated := l.index[entry.Path]
		if parent, listed := l.find(dir); repeated || dir != "." && (!listed || parent.Kind() != KindDir) {
			return fmt.Errorf("the listing is no tree at %q", entry.Path)
		}
		l.index[entry.Path] = len(l.entries)
		l.entries = append(l.entries, entry)
		return budget.Spend(entry.Path, entry.Target)
	})
	if errors.Is(err, memlimit.ErrFull) {
		return tooLarge("list", s.root, memlimit.ErrFull)
	}
	l.unreadable = summary.Unreadable
	return err
}

// holds returns where the root of other lies within l, if it does. The times tell
// a tree from its likeness on a machine of the same name.
func (l *listing) holds(other *listing) (inner string, ok bool) {
	inner, ok = strings.CutPrefix(other.canonical, strings.TrimSuffix(l.canonical, "/")+"/")
	found, listed := l.find(inner)
	return inner, ok && listed && found.ModTime.Equal(other.entries[0].ModTime)
}

func (l *listing) drop(dir string) {
	l.entries = slices.DeleteFunc(l.entries, func(e Entry) bool { return strings.HasPrefix(e.Path+"/", dir+"/") })
	clear(l.index)
	for i, entry := range l.entries {
		l.index[entry.Path] = i
	}
}
