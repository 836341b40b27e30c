package watch

import (
	"os"
	"path/filepath"
	"strings"
)

// An entry is the snapshot of one name. The zero value does not exist.
type entry struct {
	stamp
	// failing keeps a lasting failure from reporting an overflow at every scan.
	failing bool
	// dir is set for a directory whose entries are covered.
	dir *directory
}

// A directory is the snapshot of a directory's entries.
type directory struct {
	root    *root
	parent  *directory // nil at the top
	name    string
	rel     string // the path from the target
	entries map[string]*entry
	watch   subscription
	dropped bool
}

func (r *root) report(rel string) { r.found.add(filepath.ToSlash(filepath.Join(r.target.Path, rel))) }

// compare brings e up to date and reports the differences. It enters a directory
// if deep, or if the kernel's notifications may not have told all about it.
func (r *root) compare(e *entry, parent *directory, name string, deep bool) {
	var rel string
	if parent != nil {
		rel = filepath.Join(parent.rel, name)
	}
	now, err := readStamp(filepath.Join(r.real, rel))
	if err != nil && !missingOrForbidden(err) {
		r.failed(e)
		return
	}
	now.recent = now.recent && r.polling()
	replaced := !e.sameFile(now)
	// A directory's times change with its entries. When polling, they are the only trace
	// of an entry that came and went. In native mode the kernel names that entry instead.
	mayDiffer := e.mayDiffer(now) || e.recent && r.catchingUp
	if replaced || mayDiffer && (r.polling() || !now.mode.IsDir()) {
		r.report(rel)
	}
	e.stamp = now

	if !now.mode.IsDir() || parent != nil && !r.target.Recursive {
		e.dropEntries()
		e.failing = false
		return
	}
	if e.dir == nil {
		e.dir = &directory{root: r, parent: parent, name: name, rel: rel, entries: map[string]*entry{}}
	}
	if deep || replaced || e.dir.watch.inactive() {
		if err := e.dir.scan(now.id); err != nil && !missingOrForbidden(err) {
			r.failed(e)
		} else {
			e.failing = false
		}
	}
}

// failed reports an overflow, once, for an entry that could not be examined.
func (r *root) failed(e *entry) {
	r.found.overflow = r.found.overflow || !e.failing
	e.failing = true
}

// dropEntries reports and forgets all that e held.
func (e *entry) dropEntries() {
	d := e.dir
	if d == nil {
		return
	}
	e.dir = nil
	d.dropped = true
	d.watch.cancel()
	for name := range d.entries {
		d.drop(name)
	}
}

func (d *directory) drop(name string) {
	d.entries[name].dropEntries()
	delete(d.entries, name)
	d.root.report(filepath.Join(d.rel, name))
}

// scan compares all beneath d.
func (d *directory) scan(id fileID) error {
	path := filepath.Join(d.root.real, d.rel)
	if !d.root.polling() {
		// Subscribe before listing, so that each name is in the list or in a notification.
		d.root.kernel.subscribe(&d.watch, d, path, id)
	}
	list, err := os.ReadDir(path)
	if err != nil {
		return err
	}
	present := make(map[string]bool, len(list))
	for _, item := range list {
		if d.root.ctx.Err() != nil {
			return nil
		}
		if name := item.Name(); !excludes(&d.root.target, name) {
			present[name] = true
			d.update(name, true)
		} else if !d.root.polling() {
			d.root.kernel.checkEntry(d, name)
		}
	}
	for name := range d.entries {
		if !present[name] {
			d.drop(name)
		}
	}
	return nil
}

// update compares one entry.
func (d *directory) update(name string, deep bool) {
	e := d.entries[name]
	if e == nil {
		e = new(entry)
		d.entries[name] = e
	}
	d.root.compare(e, d, name, deep)
	if !d.root.polling() {
		d.root.kernel.checkEntry(d, name)
	}
	if !e.exists && !e.failing {
		delete(d.entries, name)
	}
}

func (d *directory) changed(name string) {
	switch {
	case d.dropped:
	case name == "":
		d.root.report(d.rel)
		d.evicted()
	case !excludes(&d.root.target, name):
		wasKnown := d.entries[name] != nil
		d.update(name, false)
		if wasKnown || d.entries[name] != nil || !looksUnnamed(name) {
			d.root.report(filepath.Join(d.rel, name))
		}
	}
}

// looksUnnamed reports whether name is "#" and a number. That is what inotify calls a file that
// has no name yet, such as one that Unpack is filling.
func looksUnnamed(name string) bool {
	inode, ok := strings.CutPrefix(name, "#")
	return ok && inode != "" && strings.Trim(inode, "0123456789") == ""
}

func (d *directory) evicted() {
	switch {
	case d.dropped:
	case d.parent == nil:
		d.root.check(false)
	default:
		d.parent.update(d.name, false)
	}
}
