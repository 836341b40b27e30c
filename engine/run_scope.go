package engine

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
)

// A scope is a place in a workflow where one thing happens after another: the body of the
// workflow, of a stage or of an item, or a branch of [Parallel] within one of the last two.
// Contexts carry it.
type scope struct {
	*parent
	branch        branch
	parallelCalls atomic.Int64
	underWay      string // the path of the stage that runs here, guarded by the parent's mutex
}

// A parent is one execution of a body that can hold stages. Its branches share it.
type parent struct {
	run   *Run
	outer *parent // nil for the body of the workflow, whose next three fields are empty
	stage string
	item  string
	// prefix starts the paths of the stages within it.
	prefix string
	depth  int

	mu sync.Mutex
	// unreached holds the stages that the history had here, until each is reached or forgotten.
	unreached map[string]bool
	taken     map[string]bool  // the stages that are under way or have returned a value
	ran       []branch         // where stages have had to run
	agents    map[string]bool  // the keys of the agents that were used within it
	asked     map[question]int // how often each question has been asked
	// connections holds those that were used within an item. It is nil for any other body.
	connections map[*connection]bool
}

// within reports whether p is other, or lies within it. A nil p is within nothing.
func (p *parent) within(other *parent) bool {
	for ; p != nil; p = p.outer {
		if p == other {
			return true
		}
	}
	return false
}

// nearestItem returns the innermost item that p is or lies within, or nil.
func (p *parent) nearestItem() *parent {
	for p != nil && p.connections == nil {
		p = p.outer
	}
	return p
}

// A branch is the value of [Event.Branch].
type branch []int

// beside reports whether b and other are within different branches of one call of [Parallel].
// What happens in one of them then comes neither before nor after what happens in the other.
func (b branch) beside(other branch) bool {
	for i := range min(len(b), len(other)) {
		if b[i] != other[i] {
			return i%2 == 1
		}
	}
	return false
}

type scopeKey struct{}

// newScope starts a body. Without an outer parent, it is that of the workflow.
func (r *Run) newScope(outer *parent, stage, item, prefix string) *scope {
	p := &parent{
		run:       r,
		outer:     outer,
		stage:     stage,
		item:      item,
		prefix:    prefix,
		unreached: map[string]bool{},
		taken:     map[string]bool{},
		agents:    map[string]bool{},
		asked:     map[question]int{},
	}
	if outer != nil {
		p.depth = outer.depth + 1
	}
	r.journal.read(func(h *history) {
		for _, s := range h.within(stage, item) {
			p.unreached[s.name] = true
		}
	})
	return &scope{parent: p}
}

// enter returns a context that is within s.
func (s *scope) enter(ctx context.Context) context.Context {
	return context.WithValue(ctx, scopeKey{}, s)
}

// scopeOf returns the scope that ctx is within. A stage of another run does not count.
func (r *Run) scopeOf(ctx context.Context) *scope {
	if s, ok := ctx.Value(scopeKey{}).(*scope); ok && s.run == r {
		return s
	}
	return r.top
}

// branchOut counts a call of [Parallel], and returns a function that gives each branch its context.
func branchOut(ctx context.Context) func(i int) context.Context {
	s, ok := ctx.Value(scopeKey{}).(*scope)
	if !ok {
		return func(int) context.Context { return ctx }
	}
	call := int(s.parallelCalls.Add(1)) - 1
	return func(i int) context.Context {
		inner := &scope{parent: s.parent, branch: slices.Concat(s.branch, branch{call, i})}
		return inner.enter(ctx)
	}
}

// locate returns an event that names the stage and the item that ctx is within.
func (r *Run) locate(ctx context.Context, e Event) Event {
	s := r.scopeOf(ctx)
	e.Stage = s.stage
	e.Item = s.item
	return e
}
