package install

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

const (
	maxIdle      = 30 * 24 * time.Hour
	maxUploadAge = time.Hour
)

// tidy removes from dir the abandoned uploads, the damaged workers of this stem,
// and the workers that have long been unused. Whatever it cannot remove waits
// for the next install.
func tidy(dir, stem, installed string) {
	// The directory may be one that the user keeps other files in.
	upload := regexp.MustCompile(`^` + UploadPrefix + `[0-9a-f]{16}$`)
	worker := regexp.MustCompile(`^` + WorkerPrefix + `[0-9a-f]{16}-.+-[0-9a-f]{8}$`)

	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		name := entry.Name()
		path := filepath.Join(dir, name)
		info, err := entry.Info()
		if err != nil || !info.Mode().IsRegular() || name == installed {
			continue
		}
		switch {
		case upload.MatchString(name):
			if time.Since(info.ModTime()) > maxUploadAge {
				_ = os.Remove(path)
			}
		case !worker.MatchString(name):
		case idleFor(path) > maxIdle, strings.HasPrefix(name, stem+"-") && errors.Is(Check(path), errDamaged):
			removeUnlessHeld(path)
		}
	}
}
