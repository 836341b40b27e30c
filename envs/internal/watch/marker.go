package watch

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// A marker is a temporary file that is watched and removed at once. Inotify keeps its
// notifications in order, so when that of the marker arrives, all earlier ones have.
const markerPrefix = ".awf-watch-marker-"

// markerTimeout ends the wait for a marker whose notification was lost in an overflow.
const markerTimeout = time.Second

func isMarker(path string) bool { return strings.HasPrefix(filepath.Base(path), markerPrefix) }

// awaitQueued waits until all that the kernel has noticed so far is ready to dispatch. It
// reports false if it cannot be sure of that, as with kqueue, which promises no order.
func (k *kernel) awaitQueued(ctx context.Context) bool {
	if k.opensEntries {
		return false
	}
	marker := filepath.Join(os.TempDir(), markerPrefix+rand.Text())
	seen := k.queue.expect(marker)
	if err := k.placeMarker(marker); err != nil {
		return false
	}
	select {
	case <-seen:
		return true
	case <-time.After(markerTimeout):
		return false
	case <-ctx.Done():
		return false
	}
}

func (k *kernel) placeMarker(marker string) error {
	file, err := os.OpenFile(marker, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	file.Close()
	defer os.Remove(marker)
	return k.source.Add(marker)
}
