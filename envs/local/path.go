package local

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// rootOf returns the start of an absolute path: "/", or a drive such as "C:/".
func rootOf(path string) string { return filepath.VolumeName(path) + "/" }

// splitPath parts an absolute path at its last slash. Unlike filepath.Dir it does
// not clean, which would change the meaning of "link/..".
func splitPath(path string) (dir, name string) {
	i := strings.LastIndexByte(path, '/')
	return path[:max(i, len(rootOf(path)))], path[i+1:]
}

// trimSlashes removes the slashes at the end of an absolute path.
func trimSlashes(path string) string {
	if trimmed := strings.TrimRight(path, "/"); len(trimmed) >= len(rootOf(path)) {
		return trimmed
	}
	return rootOf(path)
}

// checkFileName refuses a path that can only be a directory's.
func checkFileName(path string) error {
	if _, name := splitPath(path); name == "" || name == "." || name == ".." {
		return syscall.EISDIR
	}
	return nil
}

// checkDir returns an error unless path leads to a directory.
func checkDir(path string) error {
	stat, err := os.Stat(path)
	if err == nil && !stat.IsDir() {
		return errNotDir
	}
	return err
}

func makeParents(path string) error {
	dir, _ := splitPath(path)
	return os.MkdirAll(dir, 0o777)
}

// readlink is os.Readlink that gives the target with slashes.
func readlink(path string) (string, error) {
	target, err := os.Readlink(path)
	return filepath.ToSlash(target), err
}

// followLinks returns where path leads, and what is there: nil if nothing is.
func followLinks(path string) (string, fs.FileInfo, error) {
	const maxLinks = 40
	for range maxLinks {
		stat, err := lstatPath(path)
		if errors.Is(err, fs.ErrNotExist) {
			return path, nil, nil
		}
		if err != nil || stat.Mode().Type() != fs.ModeSymlink {
			return path, stat, err
		}

		target, err := readlink(path)
		if err != nil {
			return path, nil, err
		}
		if !filepath.IsAbs(target) {
			dir, _ := splitPath(path)
			target = dir + "/" + target
		}
		path = target
	}
	return path, nil, syscall.ELOOP
}

// nearestExisting returns dir or, if that is missing, the deepest directory above it that is not.
func nearestExisting(dir string) string {
	for dir != rootOf(dir) {
		if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		dir, _ = splitPath(dir)
	}
	return dir
}
