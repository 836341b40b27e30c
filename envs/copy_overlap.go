package envs

import (
	"context"
	"crypto/rand"
	"path"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/awf/awf/internal/text"
)

// resolveOverlap deals with roots that lie within each other. A destination inside the
// source is left out of the source. A source inside the destination is an error if the
// copy would delete or overwrite part of it. It reports whether the two roots are one directory.
//
// Inode numbers and names only suggest which directories to compare, since two machines
// may agree in both. isSameDir decides.
func (c *copier) resolveOverlap(ctx context.Context, source, existing *listing) (identical bool, err error) {
	if len(existing.entries) == 0 || !isDir(source.root()) || !isDir(existing.root()) {
		return false, nil
	}
	o := &overlap{copier: c, source: source, existing: existing}
	o.sameBoot = sync.OnceValue(func() bool { return c.maybeSameBoot(ctx) })

	for _, dir := range o.likeDestination() {
		same, err := o.isSameDir(ctx, dir, existing.root())
		if err != nil {
			return false, err
		}
		if same && dir.Path == "." {
			return true, nil
		}
		if same {
			source.removeTree(dir.Path)
		}
	}
	if !c.opts.Delete {
		return false, o.refuseToOverwriteSource(ctx)
	}
	return false, o.refuseToDeleteSource(ctx)
}

// overlap is the search for directories that both sides of a copy share.
type overlap struct {
	*copier
	source, existing *listing
	sameBoot         func() bool
}

// likeDestination returns the source's directories that may be the destination's root.
func (o *overlap) likeDestination() []Entry {
	root := o.existing.root()
	rootPath := text.FoldName(o.existing.canonical)
	sameName := o.from.Info().Hostname == o.to.Info().Hostname

	var dirs []Entry
	for _, entry := range o.source.entries {
		if !isDir(entry) {
			continue
		}
		samePath := sameName && text.FoldName(path.Join(o.source.canonical, entry.Path)) == rootPath
		if samePath || entry.ID.Inode == root.ID.Inode {
			dirs = append(dirs, entry)
		}
	}
	return dirs
}

// refuseToDeleteSource returns an error if a directory below the destination's root is
// the source's root, or is to be deleted while a mount makes it part of the source.
func (o *overlap) refuseToDeleteSource(ctx context.Context) error {
	root := o.source.root()
	rootPath := text.FoldName(o.source.canonical)
	sourceDirs := map[FileID]Entry{}
	for _, entry := range o.source.entries[1:] {
		if isDir(entry) {
			sourceDirs[entry.ID] = entry
		}
	}

	for _, dir := range o.existing.entries[1:] {
		if !isDir(dir) {
			continue
		}
		extra := !o.source.hasDir(dir.Path)
		var suspects []Entry
		// Some file systems, such as those in FUSE, number a directory anew under each of its names.
		if dir.ID.Inode == root.ID.Inode || extra && strings.HasSuffix(rootPath, "/"+text.FoldName(dir.Path)) {
			suspects = append(suspects, root)
		}
		if mounted, sameID := sourceDirs[dir.ID]; sameID && extra && o.sameBoot() {
			suspects = append(suspects, mounted)
		}

		for _, suspect := range suspects {
			same, err := o.isSameDir(ctx, suspect, dir)
			if err != nil {
				return err
			}
			if same {
				return o.to.withHost(invalidDestination(o.to.root, "it holds the source, which would be deleted"))
			}
		}
	}
	return nil
}

// refuseToOverwriteSource returns an error if the copy would store entries over others of the
// source, as one from app to its parent does with app/app/main and app/main.
func (o *overlap) refuseToOverwriteSource(ctx context.Context) error {
	rootPath := text.FoldName(o.source.canonical)
	for _, dir := range o.source.entries[1:] {
		if !isDir(dir) || !strings.HasSuffix(rootPath, "/"+text.FoldName(dir.Path)) {
			continue
		}
		victim := o.source.repeatedIn(dir.Path)
		if victim == "" {
			continue
		}
		info, err := o.to.Stat(ctx, o.to.abs(dir.Path), StatOptions{})
		if isFatal(err) {
			return o.to.withHost(err)
		}
		if err != nil || info.Kind() != KindDir {
			continue
		}
		same, err := o.isSameDir(ctx, o.source.root(), Entry{Path: dir.Path, FileInfo: info})
		if err != nil {
			return err
		}
		if same {
			reason := "it holds the source, whose " + victim + " would be overwritten"
			return o.to.withHost(invalidDestination(o.to.root, reason))
		}
	}
	return nil
}

// repeatedIn returns a path that is listed both below the root and below dir, and is not
// a directory in both places. It returns "" if there is none.
func (l *listing) repeatedIn(dir string) string {
	for _, entry := range l.entries[1:] {
		inner, listed := l.find(dir + "/" + entry.Path)
		if listed && (!isDir(entry) || inner.Kind() != KindDir) {
			return entry.Path
		}
	}
	return ""
}

// dirPair is a directory of the source and one of the destination.
type dirPair struct{ from, to FileID }

// isSameDir reports whether a directory of the source and one of the destination are one.
// Where it may not or cannot leave a mark, it goes by their IDs and the machines' boots.
func (o *overlap) isSameDir(ctx context.Context, from, to Entry) (bool, error) {
	bothHere := o.from.Info().ID == "local" && o.to.Info().ID == "local"
	if bothHere && from.ID == to.ID {
		return true, nil
	}
	// The answer is kept, since a watch takes a mark for a change, and each pass would cause another.
	pair := dirPair{from: from.ID, to: to.ID}
	if o.history.sameDirs[pair] {
		return true, nil
	}

	if !o.opts.DryRun {
		same, err := o.showsMark(ctx, from, to)
		if err == nil {
			o.history.noteSameDir(pair, same)
			return same, nil
		}
		if isFatal(err) {
			return false, err
		}
	}
	return from.ID == to.ID && o.sameBoot(), nil
}

// showsMark puts an empty file into the destination's directory for a moment, and reports
// whether that shows in the source's. This holds even for a directory that two machines
// share, and for machines that were cloned while they ran.
func (o *overlap) showsMark(ctx context.Context, from, to Entry) (bool, error) {
	name := ".awf-" + strings.ToLower(rand.Text()) + ".mark"
	dir := o.to.abs(to.Path)
	mark := path.Join(dir, name)
	defer func() {
		ctx, cancel := o.to.cleanupContext(ctx)
		defer cancel()
		if o.to.Remove(ctx, mark, RemoveOptions{}) == nil {
			_ = o.to.Chtimes(ctx, dir, time.Time{}, to.ModTime) // Another user's directory keeps the new time.
		}
	}()
	if err := o.to.Write(ctx, mark, strings.NewReader(""), WriteOptions{How: WriteNew}); err != nil {
		return false, o.to.withHost(err)
	}

	_, err := o.from.Stat(ctx, path.Join(o.from.abs(from.Path), name), StatOptions{})
	if KindOf(err) == ErrNotFound {
		return false, nil
	}
	return err == nil, o.from.withHost(err)
}

// maybeSameBoot reports whether one running kernel may be behind both sides. Only then
// do equal IDs mean the same file.
func (c *copier) maybeSameBoot(ctx context.Context) bool {
	if c.from.Info().OS != c.to.Info().OS {
		return false
	}
	var to string
	var destination errgroup.Group
	destination.Go(func() error {
		to = c.to.bootID(ctx)
		return nil
	})
	from := c.from.bootID(ctx)
	_ = destination.Wait() // The goroutine never fails.
	return from == to || from == "" || to == ""
}

// bootID returns the random name that Linux takes at each start, or "" if there is none to read.
func (s side) bootID(ctx context.Context) string {
	var id strings.Builder
	if _, err := s.Read(ctx, "/proc/sys/kernel/random/boot_id", &id, ReadOptions{Limit: 4096}); err != nil {
		return ""
	}
	return id.String()
}
