package envs

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"io/fs"
	"strings"
)

// UpdateFile is [WriteFile] that also reports whether the content has changed. A file that was
// missing or could not be read counts as changed. The file is written in any case, and mode is
// as in [WriteOptions].
func UpdateFile(ctx context.Context, env Files, path string, data []byte, mode fs.FileMode) (changed bool, err error) {
	// One byte more shows that the file is longer, however large it is.
	before, err := env.Hash(ctx, path, HashOptions{Length: int64(len(data)) + 1})
	same := err == nil && len(before) == 1 && before[0] == sha256.Sum256(data)
	if err := env.Write(ctx, path, bytes.NewReader(data), WriteOptions{Mode: mode}); err != nil {
		return false, err
	}
	return !same, nil
}

// UpdateSymlink makes path a symbolic link that holds target, and reports whether it was not one
// already. It creates missing parents, and replaces another link atomically. Anything else at path
// is left alone, with [ErrExists].
func UpdateSymlink(ctx context.Context, env Files, target, path string) (changed bool, err error) {
	if target == "" || path == "" {
		return false, &Error{Kind: ErrInvalid, Op: "symlink", Err: errors.New("a link needs a target and a path")}
	}
	if trimmed := strings.TrimRight(path, "/"); trimmed != "" {
		path = trimmed // The slash would name what the link leads to.
	}
	dir := path[:strings.LastIndex(path, "/")+1]

	err = env.Symlink(ctx, target, path)
	if KindOf(err) == ErrNotFound && dir != "" {
		if err := env.Mkdir(ctx, dir, MkdirOptions{Recursive: true}); err != nil {
			return false, err
		}
		err = env.Symlink(ctx, target, path)
	}
	if KindOf(err) != ErrExists {
		return err == nil, err
	}

	old, err := env.Stat(ctx, path, StatOptions{})
	switch {
	case err != nil:
		return false, err
	case old.Kind() != KindSymlink:
		err := errors.New("it exists and is not a symbolic link; remove it first, or give the target before the path")
		return false, &Error{Kind: ErrExists, Op: "symlink", Path: path, Err: err}
	case old.Target == target:
		return false, nil
	}

	temp := dir + ".awf-link-" + strings.ToLower(rand.Text()[:12])
	if err := env.Symlink(ctx, target, temp); err != nil {
		return false, err
	}
	if err := env.Rename(ctx, temp, path); err != nil {
		_ = env.Remove(ctx, temp, RemoveOptions{}) // The first error is the one to report.
		return false, err
	}
	return true, nil
}
