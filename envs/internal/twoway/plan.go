package twoway

import (
	"path"
	"slices"
)

// Options adjusts [MakePlan].
type Options struct {
	// Prefer, unless nil, is the side that wins each conflict.
	Prefer *Side
	// NoPerms takes no difference in mode for a change.
	NoPerms bool
}

// Step makes one side follow the other at a path.
type Step struct {
	Path string
	// Old is what the side has, and New what it is to have, which is absent for a removal.
	Old, New State
}

// Intent returns the record to store before the step is taken on a side. It is right whether or
// not the step then happens, so that a kill can cause a conflict but cannot lose an edit.
func (s Step) Intent(to Side) Record {
	var record Record
	if s.Old.Kind != Absent {
		record[to] = s.Old
		record[to.Other()] = State{Kind: Unknown}
	}
	return record
}

// Plan is what one pass has to do.
type Plan struct {
	// Steps holds the changes to each side, with each directory before what it holds.
	Steps [2][]Step
	// Records holds the records that change without a step.
	Records   Ancestor
	Conflicts []string
	Unchanged int
}

// MakePlan compares two listings with their ancestor. The listings must have the digests
// that [NeedsDigest] asks for, except where [IsLoneEdit] holds. A path that a listing lacks is
// taken to be absent.
func MakePlan(ancestor Ancestor, listings [2]Listing, opts Options) Plan {
	p := &planner{
		Options:  opts,
		plan:     Plan{Records: Ancestor{}},
		ancestor: ancestor,
		listings: listings,
		children: map[string][]string{},
	}
	seen := map[string]bool{".": true}
	add := func(entry string) {
		for ; !seen[entry]; entry = path.Dir(entry) {
			seen[entry] = true
			dir := path.Dir(entry)
			p.children[dir] = append(p.children[dir], entry)
		}
	}
	for entry := range ancestor {
		add(entry)
	}
	for _, listing := range listings {
		for entry := range listing {
			add(entry)
		}
	}
	for _, entries := range p.children {
		slices.Sort(entries)
	}
	p.visitBelow(".")
	return p.plan
}

type planner struct {
	Options
	plan     Plan
	ancestor Ancestor
	listings [2]Listing
	children map[string][]string
}

// state returns what a side has, with the recorded digest if the stamp vouches for it.
func (p *planner) state(entry string, side Side) State {
	now, was := p.listings[side][entry], p.ancestor[entry][side]
	if now.Kind == File && now.Digest == (Digest{}) && now.hasStampOf(was) {
		now.Digest = was.Digest
		now.Racy = was.Racy
	}
	return now
}

func (p *planner) hasChanged(entry string, side Side) bool {
	record := p.ancestor[entry]
	now, was := p.state(entry, side), record[side]
	switch {
	case now.Kind == Absent:
		return was.Kind != Absent
	case !now.hasContentOf(was) || p.hasNewMode(entry, side):
		return true
	}
	// If a replacement may have arrived, the old content under a new stamp may be an edit that undid it.
	return record[side.Other()].Kind == Unknown && !now.hasStampOf(was)
}

func (p *planner) hasNewMode(entry string, side Side) bool {
	now, was := p.listings[side][entry], p.ancestor[entry][side]
	return !p.NoPerms && (now.Kind != was.Kind || now.Mode != was.Mode)
}

// holdsChange reports whether a side has something new or changed at or below entry.
func (p *planner) holdsChange(entry string, side Side) bool {
	if kind := p.listings[side][entry].Kind; kind == Absent || kind == Unknown {
		return false
	}
	return p.hasChanged(entry, side) || slices.ContainsFunc(p.children[entry], func(child string) bool {
		return p.holdsChange(child, side)
	})
}

// holdsUnknown reports whether a side has something unknown at or below entry.
func (p *planner) holdsUnknown(entry string, side Side) bool {
	return p.listings[side][entry].Kind == Unknown || slices.ContainsFunc(p.children[entry], func(child string) bool {
		return p.holdsUnknown(child, side)
	})
}

func (p *planner) visitBelow(dir string) {
	for _, entry := range p.children[dir] {
		p.visit(entry)
	}
}

func (p *planner) visit(entry string) {
	a, b := p.state(entry, 0), p.state(entry, 1)
	switch {
	case a.Kind == Unknown || b.Kind == Unknown:
	case a.Kind == Absent && b.Kind == Absent:
		p.record(entry, Record{})
		p.visitBelow(entry)
	case a.Kind == Absent:
		p.visitLone(entry, 1)
	case b.Kind == Absent:
		p.visitLone(entry, 0)
	case a.hasContentOf(b):
		p.visitAlike(entry)
		p.visitBelow(entry)
	default:
		p.visitUnlike(entry)
	}
}

// visitLone plans for an entry that only one side has. A change outweighs a deletion.
func (p *planner) visitLone(entry string, side Side) {
	switch {
	case p.holdsChange(entry, side):
		p.step(entry, side.Other())
	case !p.holdsUnknown(entry, side):
		p.step(entry, side)
	}
	p.visitBelow(entry)
}

// visitAlike plans for an entry that can differ only in its mode.
func (p *planner) visitAlike(entry string) {
	now := Record{p.state(entry, 0), p.state(entry, 1)}
	newA, newB := p.hasNewMode(entry, 0), p.hasNewMode(entry, 1)
	switch {
	case now[0].Mode == now[1].Mode || !newA && !newB:
	case !newA:
		p.step(entry, 0)
		return
	case !newB:
		p.step(entry, 1)
		return
	case p.Prefer != nil:
		p.step(entry, p.Prefer.Other())
		return
	case p.ancestor[entry][0].Kind == now[0].Kind || p.ancestor[entry][1].Kind == now[1].Kind:
		p.plan.Conflicts = append(p.plan.Conflicts, entry)
		return
	}
	// What both sides have made apart, perhaps under different umasks, keeps the mode of each.
	p.plan.Unchanged++
	p.record(entry, now)
}

// visitUnlike plans for an entry that differs in content or in kind.
func (p *planner) visitUnlike(entry string) {
	changedA, changedB := p.holdsChange(entry, 0), p.holdsChange(entry, 1)
	var loser Side
	switch {
	case changedA && !changedB:
		loser = 1
	case changedB && !changedA:
		loser = 0
	case p.Prefer != nil:
		loser = p.Prefer.Other()
	default:
		p.plan.Conflicts = append(p.plan.Conflicts, entry)
		return
	}
	if p.holdsUnknown(entry, loser) {
		p.plan.Conflicts = append(p.plan.Conflicts, entry)
		return
	}
	p.overwrite(entry, loser)
}

// overwrite makes a side follow the other at and below entry, whatever it has changed.
func (p *planner) overwrite(entry string, to Side) {
	switch wanted := p.listings[to.Other()][entry]; {
	case wanted.Kind == Unknown:
		return
	case wanted.Kind == Absent && p.listings[to][entry].Kind == Absent:
		p.record(entry, Record{})
	default:
		p.step(entry, to)
	}
	for _, child := range p.children[entry] {
		p.overwrite(child, to)
	}
}

func (p *planner) step(entry string, to Side) {
	step := Step{Path: entry, Old: p.state(entry, to), New: p.state(entry, to.Other())}
	p.plan.Steps[to] = append(p.plan.Steps[to], step)
}

func (p *planner) record(entry string, record Record) {
	if record != p.ancestor[entry] {
		p.plan.Records[entry] = record
	}
}
