package watch

import (
	"os"
	"path/filepath"
)

// An entry is the snapshot of one name. The zero value does not exist.
type entry struct {
	stamp
	// failing keeps a lasting failure from reporting an overflow at every scan.
	failing bool
	// dir is set for a directory whose entries are covered.
	dir *directory
}

// A directory is the snapshot of the entries of one.
type directory struct {
	root    *root
	parent  *directory // nil at the top
	name    string
	rel     string // the path from the target
	entries map[string]*entry
	listed  int // the number of names, excluded ones among them
	watch   subscription
	dropped bool
}

func (r *root) report(rel string) { r.found.add(filepath.Join(r.target.Path, rel)) }

// compare brings e up to date and reports the differences. It enters a directory
// if deep, or if the kernel's events may not have told all about it.
func (r *root) compare(e *entry, parent *directory, name string, deep bool) {
	var rel string
	if parent != nil {
		rel = filepath.Join(parent.rel, name)
	}
	now, err := readStamp(filepath.Join(r.real, rel))
	if err != nil && !outOfSight(err) {
		r.failed(e)
		return
	}
	before, replaced := e.stamp, !e.sameFile(now)
	now.recent = now.recent && r.polling()
	e.stamp = now
	changed := replaced || before.mayDiffer(now)

	covered := now.mode.IsDir() && (parent == nil || r.target.Recursive)
	var namesChanged bool
	if !covered {
		e.dropEntries()
		e.failing = false
	} else if e.dir == nil {
		e.dir = &directory{root: r, parent: parent, name: name, rel: rel, entries: map[string]*entry{}}
	}
	if covered && (deep || replaced || e.dir.watch.lapsed()) {
		namesChanged, err = e.dir.scan(now.id)
		if err != nil && !outOfSight(err) {
			r.failed(e)
		} else {
			e.failing = false
		}
	}
	// A directory's times follow its entries. That is news only if neither the
	// kernel nor the entries have told it.
	if now.mode.IsDir() && !replaced && (namesChanged || !r.polling()) {
		return
	}
	if changed {
		r.report(rel)
	}
}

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
	e.dir, d.dropped = nil, true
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

// scan compares all beneath d, and reports whether its own names have changed.
func (d *directory) scan(id fileID) (namesChanged bool, err error) {
	path := filepath.Join(d.root.real, d.rel)
	if !d.root.polling() {
		// Before listing, so that each name is in the list or in an event.
		d.root.kernel.subscribe(&d.watch, d, path, id)
	}
	list, err := os.ReadDir(path)
	if err != nil {
		return false, err
	}
	namesChanged, d.listed = len(list) != d.listed, len(list)
	present := make(map[string]bool, len(list))
	for _, item := range list {
		if d.root.ctx.Err() != nil {
			return false, nil
		}
		if name := item.Name(); !excludes(&d.root.target, name) {
			present[name] = true
			namesChanged = d.update(name, true) || namesChanged
		}
	}
	for name := range d.entries {
		if !present[name] {
			d.drop(name)
			namesChanged = true
		}
	}
	return namesChanged, nil
}

// update compares one entry, and reports whether the name is now another file's.
func (d *directory) update(name string, deep bool) bool {
	e := d.entries[name]
	if e == nil {
		e = new(entry)
		d.entries[name] = e
	}
	before := e.id
	if d.root.compare(e, d, name, deep); !e.exists && !e.failing {
		delete(d.entries, name)
	}
	return e.id != before
}

func (d *directory) changed(name string) {
	switch {
	case d.dropped:
	case name == "":
		d.root.report(d.rel)
		d.evicted()
	case !excludes(&d.root.target, name):
		d.root.report(filepath.Join(d.rel, name))
		d.update(name, false)
	}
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
