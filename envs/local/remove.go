package local

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
)

func (e *env) Remove(ctx context.Context, path string, opts envs.RemoveOptions) error {
	return e.onPath(ctx, "remove", path, func(ctx context.Context, path string) error {
		path = trimSlashes(path) // A slash after a link's name would follow the link.
		if _, name := splitPath(path); name == "" || name == "." || name == ".." {
			const refusal = `refusing to remove %q, "." or "..": name the directory itself`
			return fault.New(envs.ErrInvalid, refusal, rootOf(path))
		}
		if opts.If != nil {
			return e.removeIf(ctx, path, opts)
		}
		err := removePath(path)
		if opts.Recursive && err != nil {
			if stat, statErr := os.Lstat(path); statErr == nil && stat.IsDir() {
				err = removeTree(ctx, path)
			}
		}
		if opts.MissingOK && isMissing(err) {
			return nil
		}
		return err
	})
}

// removeIf is Remove under a condition.
func (e *env) removeIf(ctx context.Context, path string, opts envs.RemoveOptions) error {
	if opts.Recursive {
		return fault.New(envs.ErrInvalid, "a condition cannot cover what a directory holds: remove its entries first")
	}
	c := e.newCondition(ctx, *opts.If, wholeFileSystem{}, path)
	err := c.hold(c.removeAny)
	if opts.MissingOK && (isMissing(err) || errors.Is(err, errVanished)) {
		return nil
	}
	return err
}

// removeTree is os.RemoveAll that stops when ctx is done.
func removeTree(ctx context.Context, path string) error {
	root, err := os.OpenRoot(path)
	if err != nil {
		return err
	}
	if err := emptyAndClose(ctx, root); err != nil {
		return err
	}
	return removePath(path)
}

// emptyAndClose removes all that dir holds, and closes it.
func emptyAndClose(ctx context.Context, dir *os.Root) error {
	defer dir.Close()
	for {
		// Removing entries disturbs a listing, so each page starts a new one.
		listing, err := dir.Open(".")
		if err != nil {
			return err
		}
		page, err := listing.ReadDir(4 * dirPage)
		listing.Close()
		if err == io.EOF {
			return nil
		}
		if err != nil {
			return err
		}

		for _, entry := range page {
			if err := fault.Done(ctx); err != nil {
				return err
			}
			if err := removeEntry(ctx, dir, entry); err != nil {
				return err
			}
		}
	}
}

func removeEntry(ctx context.Context, dir *os.Root, entry fs.DirEntry) error {
	err := removeIn(dir, entry.Name())
	if err != nil && entry.IsDir() {
		err = removeSubtree(ctx, dir, entry.Name())
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return fault.Wrap("remove", dir.Name()+"/"+entry.Name(), err)
}

func removeSubtree(ctx context.Context, parent *os.Root, name string) error {
	dir, err := parent.OpenRoot(name)
	if err != nil {
		return err
	}
	if err := emptyAndClose(ctx, dir); err != nil {
		return err
	}
	return removeIn(parent, name)
}
