package local

import (
	"cmp"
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
		path = trimSlashes(path) // "link/" would follow the link
		if _, name := split(path); name == "" || name == "." || name == ".." {
			return fault.New(envs.ErrInvalid, `refusing to remove "/", "." or "..": name the directory itself`)
		}
		err := os.Remove(path)
		if opts.Recursive && err != nil {
			if stat, statErr := os.Lstat(path); statErr == nil && stat.IsDir() {
				err = removeTree(ctx, path)
			}
		}
		if kind := envs.KindOf(err); opts.MissingOK && (kind == envs.ErrNotFound || kind == envs.ErrNotDirectory) {
			return nil
		}
		return err
	})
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
	return os.Remove(path)
}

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
		for _, entry := range page {
			err = cmp.Or(err, fault.Done(ctx))
			if err == nil {
				err = removeEntry(ctx, dir, entry)
			}
		}
		if err != nil {
			return err
		}
	}
}

func removeEntry(ctx context.Context, dir *os.Root, entry fs.DirEntry) error {
	err := dir.Remove(entry.Name())
	if err != nil && entry.IsDir() {
		var sub *os.Root
		if sub, err = dir.OpenRoot(entry.Name()); err == nil {
			err = emptyAndClose(ctx, sub)
		}
		if err == nil {
			err = dir.Remove(entry.Name())
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return fault.Wrap("remove", dir.Name()+"/"+entry.Name(), err)
}
