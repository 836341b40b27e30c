package local

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
)

func (e *env) Mkdir(ctx context.Context, path string, opts envs.MkdirOptions) error {
	return e.onPath(ctx, "mkdir", path, func(_ context.Context, path string) error {
		path = trimSlashes(path)
		mode := fs.FileMode(0o777)
		if opts.Mode != 0 {
			mode = opts.Mode.Perm()
		}
		err := os.Mkdir(path, mode)
		if opts.Recursive && errors.Is(err, fs.ErrNotExist) {
			err = makeParents(path)
			if err == nil {
				err = os.Mkdir(path, mode)
			}
		}
		switch {
		case opts.Recursive && err != nil && checkDir(path) == nil:
			return nil
		case err == nil && opts.Mode != 0:
			return os.Chmod(path, opts.Mode) // The umask may have narrowed it.
		}
		return err
	})
}

func (e *env) Rename(ctx context.Context, from, to string) error {
	return e.onPath(ctx, "rename", from, func(_ context.Context, from string) error {
		if to == "" {
			return errEmptyPath
		}
		to = e.Resolve(to)
		err := pathStyle.CheckAbs(to)
		if err == nil {
			err = renameIn(wholeFileSystem{}, from, to)
		}
		return fault.Wrap("rename", from+" to "+to, err)
	})
}

func (e *env) Symlink(ctx context.Context, target, path string) error {
	return e.onPath(ctx, "symlink", path, func(_ context.Context, path string) error {
		if err := checkCanSymlink(); err != nil {
			return err
		}
		return os.Symlink(target, path)
	})
}
