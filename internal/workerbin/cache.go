package workerbin

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"
)

const maxCacheAge = 30 * 24 * time.Hour

// cacheDir returns where built workers are kept. Unlike os.UserCacheDir, it honours
// XDG_CACHE_HOME on macOS too.
func cacheDir() (string, error) {
	base := os.Getenv("XDG_CACHE_HOME")
	if !filepath.IsAbs(base) {
		var err error
		if base, err = os.UserCacheDir(); err != nil {
			return "", err
		}
	}
	return filepath.Join(base, "awf", "built"), nil
}

// readCache returns a cached worker, and marks it as used so that it is not pruned.
func readCache(k key) (*image, error) {
	dir, err := cacheDir()
	if err != nil {
		return nil, err
	}
	img, err := readImage(os.DirFS(dir), k)
	if err == nil {
		_ = os.Chtimes(filepath.Join(dir, k.fileName()), time.Time{}, time.Now())
	}
	return img, err
}

func writeCache(k key, img *image) error {
	dir, err := cacheDir()
	if err != nil {
		return err
	}
	return writeAtomically(dir, k.fileName(), bytes.NewReader(img.gzipped), 0o600)
}

// Unpacked returns the path of the worker for this machine, ready to run.
func (s *Supplier) Unpacked(ctx context.Context) (string, error) {
	dir, err := cacheDir()
	if err != nil {
		return "", err
	}
	k := key{build: s.build, goos: runtime.GOOS, goarch: runtime.GOARCH}
	name := strings.TrimSuffix(k.fileName(), ".gz")
	path := filepath.Join(dir, name)
	// An old copy is written again, so that it is not pruned while it is in use.
	if stat, err := os.Stat(path); err == nil && stat.Size() > 0 && time.Since(stat.ModTime()) < maxCacheAge/2 {
		return path, nil
	}

	gzipped, _, err := s.Load(ctx, runtime.GOOS, runtime.GOARCH)
	if err != nil {
		return "", err
	}
	executable, err := gzip.NewReader(bytes.NewReader(gzipped))
	if err != nil {
		return "", err
	}
	return path, writeAtomically(dir, name, executable, 0o700)
}

// writeAtomically prunes the cache and writes a file into it. It renames the file
// into place, so other processes see all of a worker or none.
func writeAtomically(dir, name string, content io.Reader, mode os.FileMode) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	pruneCache(dir)
	f, err := os.CreateTemp(dir, "partial-")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	_, err = io.Copy(f, content)
	if err := errors.Join(err, f.Chmod(mode), f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), filepath.Join(dir, name))
}

// pruneCache removes the files that have not been used for maxCacheAge.
func pruneCache(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > maxCacheAge {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}
