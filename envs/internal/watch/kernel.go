package watch

import (
	"path/filepath"
	"slices"
	"sync"

	"github.com/fsnotify/fsnotify"
)

// A listener hears of one directory.
type listener interface {
	// changed names an entry, or with "" the directory itself.
	changed(name string)
	// evicted says that the subscription has lapsed.
	evicted()
}

// A subscription ties a listener to a watch. The zero value has lapsed.
type subscription struct {
	listener listener
	watch    *dirWatch
}

// A dirWatch is the kernel's watch on one directory. Overlapping targets and bind
// mounts must share it, since the kernel knows a directory by its inode.
type dirWatch struct {
	kernel        *kernel
	id            fileID
	path          string // what fsnotify calls it
	subscriptions []*subscription
}

// A kernel is the watches of one monitor.
type kernel struct {
	source  *fsnotify.Watcher
	inbox   inbox
	filling sync.WaitGroup
	unseen  func(dir string) bool

	byID    map[fileID]*dirWatch
	byPath  map[string]*dirWatch
	orphans []listener // evicted, and not yet told

	overflowed bool // events were lost
	inadequate bool // only polling can cover the targets
}

// openKernel returns nil if there is none to be had. Unseen says which
// directories it cannot cover.
func openKernel(unseen func(dir string) bool) *kernel {
	source, err := fsnotify.NewWatcher()
	if err != nil {
		return nil
	}
	k := &kernel{source: source, unseen: unseen, byID: map[fileID]*dirWatch{}, byPath: map[string]*dirWatch{}}
	k.inbox.arrived = make(chan struct{}, 1)
	k.filling.Go(func() { k.inbox.fill(source) })
	return k
}

// close may be called twice, and on nil.
func (k *kernel) close() {
	if k == nil {
		return
	}
	k.source.Close()
	k.filling.Wait()
	for _, w := range k.byID {
		k.evict(w)
	}
}

// arrivals yields when there is something to dispatch, which on nil is never.
func (k *kernel) arrivals() <-chan struct{} {
	if k == nil {
		return nil
	}
	return k.inbox.arrived
}

// subscribe makes s tell l of the directory at path, which was just seen to be
// id. If it cannot, s has lapsed.
func (k *kernel) subscribe(s *subscription, l listener, path string, id fileID) {
	if w := s.watch; w != nil && w.id == id && (w.path == path || leadsTo(w.path, id)) {
		return
	}
	s.cancel()
	w := k.byID[id]
	if w != nil && w.path != path && !leadsTo(w.path, id) {
		k.evict(w) // it has moved, and the event that says so is still to come
		w = nil
	}
	if w == nil {
		if w = k.add(path, id); w == nil {
			return
		}
	}
	*s = subscription{l, w}
	w.subscriptions = append(w.subscriptions, s)
}

func (k *kernel) add(path string, id fileID) *dirWatch {
	if k.inadequate = k.inadequate || k.unseen(path); k.inadequate {
		return nil
	}
	if previous := k.byPath[path]; previous != nil {
		k.evict(previous)
	}
	if err := k.source.Add(path); err != nil {
		k.inadequate = !outOfSight(err)
		return nil
	}
	if !leadsTo(path, id) { // whoever watches its parent hears of the replacement
		k.source.Remove(path)
		return nil
	}
	w := &dirWatch{kernel: k, id: id, path: path}
	k.byID[id], k.byPath[path] = w, w
	return w
}

func leadsTo(path string, id fileID) bool {
	now, err := readStamp(path)
	return err == nil && now.id == id
}

func (k *kernel) evict(w *dirWatch) {
	k.source.Remove(w.path) // fails if the kernel has dropped it already
	delete(k.byID, w.id)
	delete(k.byPath, w.path)
	for _, s := range w.subscriptions {
		s.watch = nil
		k.orphans = append(k.orphans, s.listener)
	}
}

// notifyEvicted reports whether there was anyone to tell.
func (k *kernel) notifyEvicted() bool {
	orphans := k.orphans
	k.orphans = nil
	for _, l := range orphans {
		l.evicted()
	}
	return len(orphans) > 0
}

// dispatch passes on the events that have arrived.
func (k *kernel) dispatch() {
	changed, gone, overflow := k.inbox.take()
	k.overflowed = k.overflowed || overflow

	// Listeners alter the watches, so all are found before any is called.
	type notice struct {
		listener
		name string
	}
	var notices []notice
	address := func(dir, name string) {
		if w := k.byPath[dir]; w != nil {
			for _, s := range w.subscriptions {
				notices = append(notices, notice{s.listener, name})
			}
		}
	}
	for _, path := range changed {
		address(path, "")
		if dir := filepath.Dir(path); dir != path {
			address(dir, filepath.Base(path))
		}
	}
	// Even if the same inode is back at its path, fsnotify has dropped the watch.
	for _, path := range gone {
		if w := k.byPath[path]; w != nil {
			k.evict(w)
		}
	}
	for _, n := range notices {
		n.changed(n.name)
	}
}

func (s *subscription) lapsed() bool { return s.watch == nil }

func (s *subscription) cancel() {
	w := s.watch
	if w == nil {
		return
	}
	s.watch = nil
	w.subscriptions = slices.DeleteFunc(w.subscriptions, func(other *subscription) bool { return other == s })
	if len(w.subscriptions) == 0 {
		w.kernel.evict(w)
	}
}
