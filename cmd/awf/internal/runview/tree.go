package runview

import (
	"slices"
	"strings"
	"time"

	"github.com/awf/awf/engine"
	"github.com/awf/awf/internal/itempath"
)

// The states of a stage or an item.
const (
	stateRunning     = "running"
	stateSaved       = "saved"
	stateFailed      = "failed"
	stateInterrupted = "interrupted" // It was cancelled or killed, lost its connection or met a budget.
	stateReopened    = "reopened"    // It was saved, but something within it is to be redone.
)

// The kinds of node.
const (
	kindStage = "stage"
	kindItem  = "item"
)

// nodeSummary is a stage or an item as --json prints it.
type nodeSummary struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
	Path string `json:"path"`
	// Parent is the path of what it is within, or "".
	Parent string `json:"parent"`
	State  string `json:"state"`
	// Seconds adds up all attempts. It is nil if the log does not say when the work began.
	Seconds *float64 `json:"seconds"`
	Error   *string  `json:"error"`
	// Items is the length of the stage's list, if it has one.
	Items int `json:"items,omitempty"`
}

// A node is a stage or an item.
type node struct {
	nodeSummary
	children []*node
	parent   *node
	items    map[string]*node // by their names in the log
	since    time.Time        // when it last started
	action   string           // what the workflow last did in it, for the live view
}

// A tree holds the stages and items that a run's events add up to.
type tree struct {
	root   *node
	stages map[string]*node // by path
	latest time.Time        // the time of the last event
}

func newTree() *tree { return &tree{root: new(node), stages: map[string]*node{}} }

// apply adds an event, and returns the innermost stage or item that it belongs to, or else the root.
func (t *tree) apply(e engine.Event) *node {
	if e.Type == engine.EventAttemptStarted {
		t.root.stopClocks(stateInterrupted, t.latest)
	}
	t.latest = e.Time

	n := t.place(e)
	switch e.Type {
	case engine.EventStageStarted, engine.EventItemStarted:
		n.start(e)
	case engine.EventStageSaved, engine.EventStageReused, engine.EventItemSaved:
		n.end(stateSaved, e.Time)
		n.Error = nil
	case engine.EventStageFailed, engine.EventItemFailed:
		n.end(stateFailed, e.Time)
		if e.Outcome == stateInterrupted {
			n.State = stateInterrupted
		}
		n.Error = &e.Text
	case engine.EventStagesForgotten:
		for _, path := range e.Stages {
			t.remove(t.stages[path])
		}
	case engine.EventItemsForgotten:
		stage := t.find(e.Stage, "")
		for _, name := range e.Names {
			t.remove(stage.items[name])
			delete(stage.items, name)
		}
	case engine.EventItemsRenamed:
		t.find(e.Stage, "").renameItems(e.Renamed)
	}
	return n
}

// place returns the node of an event, which it adds if the event is the first to name it.
func (t *tree) place(e engine.Event) *node {
	switch e.Type {
	case engine.EventStageStarted, engine.EventStageReused, engine.EventStageSaved, engine.EventStageFailed:
		return t.stage(e)
	case engine.EventItemStarted, engine.EventItemSaved, engine.EventItemFailed:
		return t.stage(engine.Event{Stage: e.Stage}).item(e.Name)
	default:
		return t.find(e.Stage, e.Item)
	}
}

// find returns an item of a stage, or the nearest thing around it that is known.
func (t *tree) find(stage, item string) *node {
	n := t.stages[stage]
	switch {
	case n == nil:
		return t.root
	case item == "":
		return n
	}
	return n.item(item)
}

func (t *tree) stage(e engine.Event) *node {
	if n := t.stages[e.Stage]; n != nil {
		return n
	}
	n := t.find(e.Parent, e.ParentItem).add(kindStage, e.Stage)
	n.items = map[string]*node{}
	t.stages[e.Stage] = n
	return n
}

// remove takes a node, if there is one, out of the tree with all that is within it.
func (t *tree) remove(n *node) {
	if n == nil {
		return
	}
	n.parent.children = slices.DeleteFunc(n.parent.children, func(other *node) bool { return other == n })
	for outer := n.parent; outer != nil; outer = outer.parent {
		if outer.State == stateSaved {
			outer.State = stateReopened
		}
	}
	n.walk(func(inner *node) {
		if inner.Kind == kindStage {
			delete(t.stages, inner.Path)
		}
	})
}

// add appends a child. It is running, since an older awf logged no start of an item.
func (n *node) add(kind, path string) *node {
	child := &node{nodeSummary: nodeSummary{Kind: kind, Parent: n.Path, State: stateRunning}, parent: n}
	child.setPath(path)
	n.children = append(n.children, child)
	return child
}

func (n *node) setPath(path string) {
	n.Path = path
	n.Name = path
	if n.parent.Path != "" {
		n.Name = strings.TrimPrefix(path, n.parent.Path+"/")
	}
}

func (n *node) item(name string) *node {
	if n.items[name] == nil {
		n.items[name] = n.add(kindItem, itempath.Join(n.Path, name))
	}
	return n.items[name]
}

func (n *node) renameItems(renamed map[string]string) {
	for former, name := range renamed {
		if item := n.items[former]; item != nil {
			delete(n.items, former)
			n.items[name] = item
			item.setPath(itempath.Join(n.Path, name))
		}
	}
}

func (n *node) start(e engine.Event) {
	n.State = stateRunning
	n.Error = nil
	n.Items = e.Items
	n.since = e.Time
	n.action = ""
}

// end sets the state, and counts the time since the start.
func (n *node) end(state string, at time.Time) {
	n.State = state
	if n.since.IsZero() {
		return
	}
	if n.Seconds == nil {
		n.Seconds = new(float64)
	}
	*n.Seconds += max(at.Sub(n.since), 0).Round(time.Millisecond).Seconds()
	n.since = time.Time{}
}

// stopClocks ends all that is running within n.
func (n *node) stopClocks(state string, at time.Time) {
	n.walk(func(inner *node) {
		if inner.State == stateRunning {
			inner.end(state, at)
		}
	})
}

// walk visits n and all that is within it, parents first.
func (n *node) walk(visit func(*node)) {
	visit(n)
	for _, child := range n.children {
		child.walk(visit)
	}
}

// within reports whether n, or something around it, has this path.
func (n *node) within(path string) bool {
	return n != nil && (n.Path == path || n.parent.within(path))
}

// childrenIn returns the children that are in a state.
func (n *node) childrenIn(state string) []*node {
	return slices.DeleteFunc(slices.Clone(n.children), func(child *node) bool { return child.State != state })
}
