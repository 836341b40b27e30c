package local

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/envs/internal/ignore"
	"github.com/awf/awf/envs/internal/subset"
)

const (
	maxUnreadable = 1000
	maxIgnoreFile = 16 << 20
)

func (e *env) Walk(
	ctx context.Context, root string, opts envs.WalkOptions, visit func(envs.Entry) error,
) (envs.Summary, error) {
	w := treeWalk{limit: opts.Limit, only: subset.Of(opts.Paths)}
	err := e.onPath(ctx, "walk", root, func(ctx context.Context, root string) error {
		if err := w.prepare(e.Info(), root, opts.Filter, opts.Pattern); err != nil {
			return err
		}
		return w.run(ctx, func(path string, entry fs.DirEntry) error {
			stat, err := entryInfo(w.abs(path), entry)
			if err != nil {
				w.skip(path, err)
				return nil
			}
			return w.report(ctx, func() error {
				return visit(envs.Entry{Path: path, FileInfo: fileInfo(w.abs(path), stat)})
			})
		})
	})
	return w.summary, err
}

// A treeWalk is one pass over a tree, for Walk or Grep.
type treeWalk struct {
	root   string
	filter *ignore.Dir
	glob   pathGlob
	only   *subset.Set

	limit, reported int
	summary         envs.Summary
}

// A treeVisitor is given an entry and its path from the root.
type treeVisitor func(path string, entry fs.DirEntry) error

// errLimitReached unwinds a walk. It never reaches the caller.
var errLimitReached = errors.New("the limit is reached")

// prepare checks the walk's arguments, and reads the ignore files that apply to its root.
func (w *treeWalk) prepare(info envs.Info, root string, filter envs.Filter, pattern string) (err error) {
	if w.limit < 0 {
		return fault.New(envs.ErrInvalid, "the limit cannot be negative")
	}
	w.glob, err = parsePathGlob(pattern)
	if err != nil {
		return err
	}
	w.root = root

	opts := ignore.Options{
		Exclude:    filter.Exclude,
		Gitignore:  filter.Gitignore,
		Include:    filter.Include,
		SkipHidden: filter.SkipHidden,
		OnBadIndex: w.noteBadIndex,
	}
	if filter.Gitignore {
		// If the root is a link, the ignore files above the directory that it leads to apply.
		root, err = canonical(root)
		if err != nil {
			return err
		}
		read := func(path string) ([]byte, error) { return readIgnoreFile(path, 0) }
		opts.GlobalIgnore = ignore.GlobalFile(info.Home, info.Getenv("XDG_CONFIG_HOME"), read)
	}
	w.filter, err = ignore.Root(root, opts, func(path string) ([]byte, error) {
		if filepath.Base(path) == ".gitignore" && path != opts.GlobalIgnore {
			return readIgnoreFile(path, openNoFollow) // Git follows no link of this name either.
		}
		return readIgnoreFile(path, 0)
	})
	if err != nil {
		return fault.New(envs.ErrInvalid, "%w", err)
	}
	return nil
}

func readIgnoreFile(path string, flag int) ([]byte, error) {
	file, _, err := openRegular(path, os.O_RDONLY|flag)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if name := filepath.Base(path); name == "index" || strings.HasPrefix(name, "sharedindex.") {
		return io.ReadAll(io.LimitReader(file, ignore.MaxIndexSize+1))
	}
	return io.ReadAll(io.LimitReader(file, maxIgnoreFile))
}

// noteBadIndex records that the walk may leave out files that git tracks.
func (w *treeWalk) noteBadIndex(err error) {
	kind := envs.ErrInvalid
	switch {
	case errors.Is(err, ignore.ErrIndexTooLarge):
		kind = envs.ErrTooLarge
	case errors.Is(err, fs.ErrPermission):
		kind = envs.KindOf(err)
	}
	w.skip(".git", fault.New(kind, "%v", err))
}

// run visits the entries that the filter keeps and the glob matches.
func (w *treeWalk) run(ctx context.Context, visit treeVisitor) error {
	entries, err := sortedEntries(w.root, 0)
	if err != nil {
		return err
	}
	return unlessLimitReached(w.descend(ctx, "", entries, w.filter, visit))
}

func unlessLimitReached(err error) error {
	if err == errLimitReached {
		return nil
	}
	return err
}

// descend visits the entries of one directory, whose paths start with prefix, and all beneath them.
func (w *treeWalk) descend(
	ctx context.Context, prefix string, entries []fs.DirEntry, filter *ignore.Dir, visit treeVisitor,
) error {
	for _, entry := range entries {
		if err := fault.Done(ctx); err != nil {
			return err
		}
		path := prefix + entry.Name()
		if !w.only.Has(path) || !w.keeps(ctx, prefix, entry, filter) {
			continue
		}
		if err := pathStyle.Check(entry.Name()); err != nil {
			w.skip(path, err) // Some programs make such names, but they would lead to another file.
			continue
		}
		if w.glob.matches(path, entry.IsDir()) {
			if err := visit(path, entry); err != nil {
				return err
			}
		}
		if !entry.IsDir() || !w.glob.reachesBelow(path) {
			continue
		}

		// The directory may have become a link since it was listed.
		below, err := sortedEntries(w.abs(path), openNoFollow)
		if err != nil {
			w.skip(path, err)
			continue
		}
		if err := w.descend(ctx, path+"/", below, filter.Enter(entry.Name()), visit); err != nil {
			return err
		}
	}
	return fault.Done(ctx)
}

// keeps reports whether an entry belongs to the tree. An ignored directory does if something
// in it does, or if it cannot be searched: descend then reports that.
func (w *treeWalk) keeps(ctx context.Context, prefix string, entry fs.DirEntry, filter *ignore.Dir) bool {
	verdict := filter.Judge(entry.Name(), entry.IsDir())
	if verdict != ignore.Search || ctx.Err() != nil {
		return verdict == ignore.Keep
	}
	path := prefix + entry.Name()
	below, err := sortedEntries(w.abs(path), openNoFollow)
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist)
	}
	inner := filter.Enter(entry.Name())
	return slices.ContainsFunc(below, func(e fs.DirEntry) bool { return w.keeps(ctx, path+"/", e, inner) })
}

func sortedEntries(path string, flag int) ([]fs.DirEntry, error) {
	dir, err := openPath(path, os.O_RDONLY|openDirOnly|flag, 0)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	entries, err := dir.ReadDir(-1)
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, err
}

func (w *treeWalk) abs(path string) string { return w.root + "/" + path }

// report delivers one result, unless it is the first beyond the limit.
func (w *treeWalk) report(ctx context.Context, deliver func() error) error {
	if err := fault.Done(ctx); err != nil {
		return err
	}
	if w.limit > 0 && w.reported == w.limit {
		w.summary.Truncated = true
		return errLimitReached
	}
	w.reported++
	return fault.Callback(deliver())
}

// skip notes that path could not be read, unless it has merely vanished. So has a directory
// that something else has replaced, and all that it held.
func (w *treeWalk) skip(path string, err error) {
	noted := w.summary.Unreadable
	repeated := len(noted) > 0 && noted[len(noted)-1].Path == path
	vanished := errors.Is(err, fs.ErrNotExist) || envs.KindOf(err) == envs.ErrNotDirectory
	if vanished || repeated || len(noted) == maxUnreadable {
		return
	}
	w.summary.Unreadable = append(noted, envs.Unreadable{
		Path:    path,
		Kind:    envs.KindOf(err),
		Message: fault.Wrap("", "", err).Error(),
	})
}
