package install

import (
	"os"
	"path/filepath"
	"strings"
	"time"
)

const (
	maxIdle      = 30 * 24 * time.Hour
	maxUploadAge = time.Hour
)

// Tidy removes, beside the installed worker at path, the abandoned uploads and
// the workers that have long been unused. What it cannot remove waits for the
// next time. Given any other file, it does nothing.
func Tidy(path string) {
	if !IsWorker(path) {
		return
	}
	for _, other := range siblings(path) {
		switch {
		case isUpload(other):
			if info, err := os.Stat(other); err == nil && time.Since(info.ModTime()) > maxUploadAge {
				_ = os.Remove(other)
			}
		case (isProgram(other) || isPackedWorker(other)) && idleFor(other) > maxIdle:
			removeUnlessHeld(other)
		}
	}
}

// siblings returns the other regular files of path's directory.
func siblings(path string) (paths []string) {
	dir, name := filepath.Dir(path), filepath.Base(path)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Type().IsRegular() && entry.Name() != name {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}

// Names are matched in full because the user may keep other files beside them.

// IsWorker reports whether path is named as an installed worker is.
func IsWorker(path string) bool { return matches(path, "worker-"+hexDigits(16)+workerSuffix) }

// IsAwf reports whether path is named as an installed awf is.
func IsAwf(path string) bool { return matches(path, "awf-"+hexDigits(16)+"-*-"+hexDigits(8)) }

func isProgram(path string) bool      { return IsWorker(path) || IsAwf(path) }
func isPackedWorker(path string) bool { return matches(path, "awf-worker-"+hexDigits(16)+"-*.gz") }
func isUpload(path string) bool       { return matches(path, "upload-"+hexDigits(16)) }

func hexDigits(n int) string { return strings.Repeat("[0-9a-f]", n) }

func matches(path, pattern string) bool {
	ok, _ := filepath.Match(pattern, filepath.Base(path))
	return ok
}
