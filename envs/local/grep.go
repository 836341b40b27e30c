package local

import (
	"context"
	"io/fs"
	"os"
	"strings"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/envs/internal/grep"
)

func (e *env) Grep(
	ctx context.Context, root string, opts envs.GrepOptions, visit func(envs.Match) error,
) (envs.Summary, error) {
	w := treeWalk{limit: opts.Limit}
	err := e.onPath(ctx, "grep", root, func(ctx context.Context, root string) error {
		searcher, err := grep.New(opts)
		if err != nil {
			return err
		}
		if opts.Glob != "" && !strings.Contains(opts.Glob, "/") {
			opts.Glob = "**/" + opts.Glob
		}
		if err := w.prepare(e.Info(), root, opts.Filter, opts.Glob); err != nil {
			return err
		}
		return w.grep(ctx, searcher, visit)
	})
	return w.summary, err
}

// grep searches the regular files of the tree, or its root if that is no directory.
func (w *treeWalk) grep(ctx context.Context, searcher *grep.Searcher, visit func(envs.Match) error) error {
	search := func(path, absPath string, flag int) error {
		file, _, err := openRegular(absPath, os.O_RDONLY|flag)
		if err != nil {
			return err
		}
		defer file.Close()
		return searcher.Search(ctx, file, func(match envs.Match) error {
			match.Path = path
			return w.report(ctx, func() error { return visit(match) })
		})
	}
	if checkDir(w.root) != nil {
		return unlessLimitReached(search(".", w.root, 0))
	}

	return w.run(ctx, func(path string, entry fs.DirEntry) error {
		if !entry.Type().IsRegular() {
			return nil
		}
		err := search(path, w.abs(path), openNoFollow)
		if err == nil || err == errLimitReached || envs.KindOf(err) == envs.ErrCallback {
			return err
		}
		if stopped := fault.Done(ctx); stopped != nil {
			return stopped
		}
		w.skip(path, err) // Any other error concerns only this file.
		return nil
	})
}
