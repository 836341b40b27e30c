package local

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
)

// dirPage is how many entries of a directory are held at a time.
const dirPage = 256

func (e *env) Stat(ctx context.Context, path string, opts envs.StatOptions) (info envs.FileInfo, err error) {
	err = e.onPath(ctx, "stat", path, func(_ context.Context, path string) error {
		stat := os.Lstat
		if opts.Follow {
			stat = os.Stat
		}
		found, err := stat(path)
		if err != nil {
			return err
		}
		info = fileInfo(path, found)
		return nil
	})
	return info, err
}

func (e *env) Canonical(ctx context.Context, path string) (resolved string, err error) {
	err = e.onPath(ctx, "canonical", path, func(_ context.Context, path string) error {
		resolved, err = canonical(path)
		return err
	})
	return resolved, err
}

func canonical(path string) (string, error) {
	// The kernel's errors have kinds, and those of EvalSymlinks do not.
	if _, err := os.Stat(path); err != nil {
		return "", err
	}
	resolved, err := filepath.EvalSymlinks(path)
	return filepath.ToSlash(resolved), err
}

func (e *env) ReadDir(ctx context.Context, path string) iter.Seq2[envs.FileInfo, error] {
	return func(yield func(envs.FileInfo, error) bool) {
		err := e.onPath(ctx, "list", path, func(ctx context.Context, path string) error {
			return readDir(ctx, path, func(entry envs.FileInfo) bool { return yield(entry, nil) })
		})
		if err != nil {
			yield(envs.FileInfo{}, err)
		}
	}
}

func readDir(ctx context.Context, path string, yield func(envs.FileInfo) bool) error {
	dir, err := openPath(path, os.O_RDONLY|openDirOnly, 0)
	if err != nil {
		return err
	}
	defer dir.Close()
	for {
		// Readdir would do the stats too, but it ends early if a whole page has vanished.
		names, err := dir.Readdirnames(dirPage)
		for _, name := range names {
			if err := fault.Done(ctx); err != nil {
				return err
			}
			entry, err := os.Lstat(path + "/" + name)
			if errors.Is(err, fs.ErrNotExist) {
				continue
			}
			if err != nil {
				return err
			}
			if !yield(fileInfo(path+"/"+name, entry)) {
				return nil
			}
		}
		if err == io.EOF {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

func fileInfo(path string, stat fs.FileInfo) envs.FileInfo {
	return fileInfoIn(wholeFileSystem{}, path, stat)
}

// fileInfoIn is fileInfo for a path of any namespace.
func fileInfoIn(fsys namespace, path string, stat fs.FileInfo) envs.FileInfo {
	info := envs.FileInfo{
		Name:    filepath.ToSlash(filepath.Base(filepath.Clean(path))),
		Size:    stat.Size(),
		Mode:    modeOf(stat),
		ModTime: encodableTime(stat.ModTime()),
		ID:      fileID(stat),
	}
	info.UID, info.GID = owner(stat)
	if info.Kind() == envs.KindSymlink {
		info.Target, _ = fsys.Readlink(path) // It stays empty if the link has just vanished.
	}
	return info
}

// encodableTime clamps t to the years that RFC 3339 can spell, so that one file
// with an absurd time cannot spoil the encoding of a whole listing.
func encodableTime(t time.Time) time.Time {
	const year2, year10000 = -62104060800, 253402300800
	return time.Unix(min(max(t.Unix(), year2), year10000-1), int64(t.Nanosecond())).UTC()
}

func fileKind(mode fs.FileMode) envs.FileKind { return envs.FileInfo{Mode: mode}.Kind() }
