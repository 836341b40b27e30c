package engine

import (
	"fmt"
	"maps"
	"slices"

	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/itempath"
)

// maxPathsListed is how many stages the hint for a wrong path names.
const maxPathsListed = 30

// redoFrom returns the events that forget the stage or the item at path, and all that comes
// after it. Other items, and other branches of [Parallel], do not come after it.
func (h *history) redoFrom(run, path string) ([]Event, error) {
	forget := Event{Type: EventStagesForgotten, Outcome: outcomeRedo}
	if s := h.stage(path); s != nil {
		forget.Stages = pathsOf(append([]*stageHistory{s}, h.after(s)...))
		return []Event{forget}, nil
	}

	for _, name := range slices.Sorted(maps.Keys(h.stagesByName)) {
		s := h.stage(name)
		for _, item := range s.knownItems() {
			if item == "" || itempath.Join(name, item) != path {
				continue
			}
			forgetItem := Event{Type: EventItemsForgotten, Stage: name, Names: []string{item}, Outcome: outcomeRedo}
			forget.Stages = pathsOf(slices.Concat(s.inner[item], h.after(s)))
			if len(forget.Stages) == 0 {
				return []Event{forgetItem}, nil
			}
			return []Event{forget, forgetItem}, nil
		}
	}
	return nil, hint.With(fmt.Errorf("run %s has no stage %q", run, path), "%s", h.suggestPaths(run))
}

func (h *history) suggestPaths(run string) string {
	paths := pathsOf(h.stages)
	if len(paths) > maxPathsListed {
		return fmt.Sprintf("its stages start with %q; see them all with: awf runs %s", paths[:maxPathsListed], run)
	}
	return fmt.Sprintf("its stages are %q", paths)
}

// after returns the stages that follow s within its parent, and those that follow each stage around it.
func (h *history) after(s *stageHistory) []*stageHistory {
	var later []*stageHistory
	for ; s != nil; s = s.parent {
		siblings := h.within(s.parentName(), s.parentItem)
		for _, other := range siblings[slices.Index(siblings, s)+1:] {
			if !s.branch.beside(other.branch) {
				later = append(later, other)
			}
		}
	}
	return later
}

// pathsOf returns the paths of stages, and of all stages within them.
func pathsOf(stages []*stageHistory) []string {
	var paths []string
	for _, s := range stages {
		s.walk(func(s *stageHistory) { paths = append(paths, s.name) })
	}
	return paths
}

func (h *history) forgetStages(names []string) {
	parents := map[*stageHistory]bool{}
	for _, name := range names {
		s := h.stage(name)
		if s == nil {
			continue
		}
		s.walk(h.drop)
		if s.parent != nil {
			s.parent.reopen(s.parentItem)
			parents[s.parent] = true
		}
	}

	dropped := func(s *stageHistory) bool { return h.stage(s.name) != s }
	h.stages = slices.DeleteFunc(h.stages, dropped)
	for parent := range parents {
		for item, stages := range parent.inner {
			parent.inner[item] = slices.DeleteFunc(stages, dropped)
		}
	}
}

func (h *history) forgetItems(stage string, names []string) {
	s := h.stage(stage)
	if s == nil {
		return
	}
	for _, name := range names {
		s.reopen(name)
		h.redo(s.tasks[name])
		delete(s.tasks, name)
		for _, inner := range s.inner[name] {
			inner.walk(h.drop)
		}
		delete(s.inner, name)
	}
}

// drop forgets one stage, but leaves it in its parent's list.
func (h *history) drop(s *stageHistory) {
	for _, tasks := range s.tasks {
		h.redo(tasks)
	}
	delete(h.stagesByName, s.name)
}

// reopen discards the values of s, of one of its items and of all around them, since
// something that they were computed from is forgotten.
func (s *stageHistory) reopen(item string) {
	for ; s != nil; s, item = s.parent, s.parentItem {
		s.saved = false
		delete(s.items, item)
		delete(s.itemSessions, item)
		delete(s.answers, item)
	}
}

func (h *history) redo(tasks []taskKey) {
	for _, task := range tasks {
		if !h.claimed[task] {
			h.redone[task] = true
		}
	}
}
