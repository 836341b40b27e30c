package watch

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"github.com/fsnotify/fsnotify"
)

// A listener is told of the changes in one directory.
type listener interface {
	// changed reports a change to an entry or, if name is "", to the directory itself.
	changed(name string)
	// evicted reports that the kernel has stopped watching the directory.
	evicted()
}

// A subscription ties a listener to a watch. It is inactive if watch is nil.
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

// A kernel holds the watches (inotify or kqueue) of one monitor.
type kernel struct {
	source  *fsnotify.Watcher
	queue   changeQueue
	filling sync.WaitGroup
	unseen  func(dir string) bool
	// opensEntries is set for kqueue, which must open every entry of a watched directory.
	opensEntries bool

	byID     map[fileID]*dirWatch
	byPath   map[string]*dirWatch
	toNotify []listener // listeners whose watch was evicted, and that have not been told

	overflowed   bool // notifications were lost
	needsPolling bool // only polling can cover the targets
}

// openKernel returns nil if the system refuses another watcher. The function unseen reports
// whether a directory can change without the kernel's knowledge, as on NFS.
func openKernel(unseen func(dir string) bool) *kernel {
	source, err := fsnotify.NewWatcher()
	if err != nil {
		return nil
	}
	k := &kernel{source: source, unseen: unseen, byID: map[fileID]*dirWatch{}, byPath: map[string]*dirWatch{}}
	k.opensEntries = runtime.GOOS != "linux"
	k.queue.arrived = make(chan struct{}, 1)
	k.filling.Go(func() { k.queue.fill(source) })
	return k
}

// close evicts every watch. It may be called twice, and on nil.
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

// arrivals returns a channel that is ready when there is something to dispatch. If k is
// nil, it is never ready.
func (k *kernel) arrivals() <-chan struct{} {
	if k == nil {
		return nil
	}
	return k.queue.arrived
}

// subscribe makes s report to l the changes in the directory at path, which was just seen
// to have the given id. If the directory cannot be watched, s is left inactive.
func (k *kernel) subscribe(s *subscription, l listener, path string, id fileID) {
	if w := s.watch; w != nil && w.id == id && (w.path == path || leadsTo(w.path, id)) {
		return
	}
	s.cancel()
	w := k.byID[id]
	if w != nil && w.path != path && !leadsTo(w.path, id) {
		// The directory has moved, and the notification of that has not arrived yet.
		k.evict(w)
		w = nil
	}
	if w == nil {
		w = k.add(path, id)
	}
	if w == nil {
		return
	}
	*s = subscription{listener: l, watch: w}
	w.subscriptions = append(w.subscriptions, s)
}

// add starts to watch a directory. It returns nil if it cannot.
func (k *kernel) add(path string, id fileID) *dirWatch {
	if k.needsPolling || k.unseen(path) {
		k.needsPolling = true
		return nil
	}
	if previous := k.byPath[path]; previous != nil {
		k.evict(previous)
	}
	if err := k.source.Add(path); err != nil {
		k.needsPolling = !missingOrForbidden(err)
		return nil
	}
	if !leadsTo(path, id) {
		// The directory has just been replaced, which the watch on its parent will report.
		k.source.Remove(path)
		return nil
	}
	w := &dirWatch{kernel: k, id: id, path: path}
	k.byID[id] = w
	k.byPath[path] = w
	return w
}

// checkEntry asks for polling if an entry cannot be opened, as a dangling link cannot.
// With kqueue, fsnotify would miss every new name that sorts after it.
func (k *kernel) checkEntry(dir *directory, name string) {
	if !k.opensEntries {
		return
	}
	path := filepath.Join(dir.root.real, dir.rel, name)
	if _, err := os.Lstat(path); err == nil && checkReadable(path) != nil {
		k.needsPolling = true
	}
}

// leadsTo reports whether path names the file with the given id.
func leadsTo(path string, id fileID) bool {
	now, err := readStamp(path)
	return err == nil && now.id == id
}

// evict removes a watch, and queues its listeners for notifyEvicted.
func (k *kernel) evict(w *dirWatch) {
	k.source.Remove(w.path) // fails if the kernel has dropped it already
	delete(k.byID, w.id)
	delete(k.byPath, w.path)
	for _, s := range w.subscriptions {
		s.watch = nil
		k.toNotify = append(k.toNotify, s.listener)
	}
}

// notifyEvicted tells listeners that their watches were evicted, and reports whether
// there were any.
func (k *kernel) notifyEvicted() bool {
	toNotify := k.toNotify
	k.toNotify = nil
	for _, l := range toNotify {
		l.evicted()
	}
	return len(toNotify) > 0
}

// dispatch passes on the notifications that have arrived.
func (k *kernel) dispatch() {
	changed, gone, overflow := k.queue.take()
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
				notices = append(notices, notice{listener: s.listener, name: name})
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

func (s *subscription) inactive() bool { return s.watch == nil }

func (s *subscription) cancel() {
	w := s.watch
	if w == nil {
		return
	}
	s.watch = nil
	w.subscriptions = slices.DeleteFunc(w.subscriptions, func(other *subscription) bool {
		return other == s
	})
	if len(w.subscriptions) == 0 {
		w.kernel.evict(w)
	}
}
