package watch

import (
	"path/filepath"
	"sync"

	"github.com/fsnotify/fsnotify"
)

// A changeQueue gathers fsnotify's notifications in bounded memory. It needs a goroutine of
// its own, since fsnotify can wait to send an error while it holds the lock that
// Add needs.
type changeQueue struct {
	arrived chan struct{} // holds a token if there may be something to take

	mu      sync.Mutex
	changed batch
	// gone holds those of the paths that were renamed or removed.
	gone batch
	// marker is the path of the marker that is awaited, and markerSeen is told of it.
	marker     string
	markerSeen chan struct{}
}

// fill collects what source reports, until source is closed.
func (q *changeQueue) fill(source *fsnotify.Watcher) {
	for events, errs := source.Events, source.Errors; events != nil || errs != nil; {
		select {
		case event, open := <-events:
			if !open {
				events = nil
				continue
			}
			q.add(event)
		case err, open := <-errs:
			if !open {
				errs = nil
				continue
			}
			if !watchWasGone(err) && !missingOrForbidden(err) {
				q.markOverflow()
			}
		}
	}
}

func (q *changeQueue) add(event fsnotify.Event) {
	q.mu.Lock()
	defer q.mu.Unlock()
	path := filepath.Clean(event.Name)
	if isMarker(path) {
		if path == q.marker {
			wake(q.markerSeen)
		}
		return
	}
	q.changed.add(path)
	if event.Has(fsnotify.Rename) || event.Has(fsnotify.Remove) {
		q.gone.add(path)
	}
	wake(q.arrived)
}

// expect returns a channel that is ready once a notification about marker has arrived.
func (q *changeQueue) expect(marker string) <-chan struct{} {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.marker = marker
	q.markerSeen = make(chan struct{}, 1)
	return q.markerSeen
}

func (q *changeQueue) markOverflow() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.changed.overflow = true
	wake(q.arrived)
}

func (q *changeQueue) take() (changed, gone []string, overflow bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	all := q.changed.take()
	return all.Paths, q.gone.take().Paths, all.Overflow
}
