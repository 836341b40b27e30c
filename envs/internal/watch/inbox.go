package watch

import (
	"path/filepath"
	"sync"

	"github.com/fsnotify/fsnotify"
)

// An inbox gathers fsnotify's events in bounded memory. It needs a goroutine of
// its own, since fsnotify can wait to send an error while it holds the lock that
// Add needs.
type inbox struct {
	arrived chan struct{} // holds a token if there may be something to take

	mu      sync.Mutex
	changed batch
	// gone holds those of the paths that were renamed or removed.
	gone batch
}

// fill returns once source is closed.
func (in *inbox) fill(source *fsnotify.Watcher) {
	for events, errs := source.Events, source.Errors; events != nil || errs != nil; {
		select {
		case event, open := <-events:
			if open {
				in.add(event)
			} else {
				events = nil
			}
		case err, open := <-errs:
			if !open {
				errs = nil
			} else if !watchWasGone(err) && !outOfSight(err) {
				in.lose()
			}
		}
	}
}

func (in *inbox) add(event fsnotify.Event) {
	in.mu.Lock()
	defer in.mu.Unlock()
	path := filepath.Clean(event.Name)
	in.changed.add(path)
	if event.Has(fsnotify.Rename) || event.Has(fsnotify.Remove) {
		in.gone.add(path)
	}
	wake(in.arrived)
}

func (in *inbox) lose() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.changed.overflow = true
	wake(in.arrived)
}

func (in *inbox) take() (changed, gone []string, overflow bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	all := in.changed.take()
	return all.Paths, in.gone.take().Paths, all.Overflow
}
