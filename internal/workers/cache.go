package workers

import (
	"errors"
	"os"
	"path/filepath"
	"time"
)

const maxCacheAge = 30 * 24 * time.Hour

// cacheDir honours XDG_CACHE_HOME on macOS too.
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

// writeCache publishes by renaming, so other processes see all of a worker or none.
func writeCache(k key, img *image) error {
	dir, err := cacheDir()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	pruneCache(dir)
	f, err := os.CreateTemp(dir, "partial-")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	_, err = f.Write(img.gzipped)
	if err := errors.Join(err, f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), filepath.Join(dir, k.fileName()))
}

func pruneCache(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > maxCacheAge {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}
