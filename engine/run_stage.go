package engine

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/awf/awf/engine/internal/nesting"
	"github.com/awf/awf/internal/hint"
)

// maxStageDepth is how many stages may be within one another.
const maxStageDepth = 32

// A stageFunc is given a context that is within its stage.
type stageFunc = func(context.Context) (json.RawMessage, error)

// Stage returns the value that an earlier attempt saved under name, or else calls
// fn and saves its value. Once one stage has had to run, all after it in the same parent run too.
//
// If ctx comes from another stage or from an item, that is the parent, and the stage is saved
// under the path "parent/name". Stages of one parent follow one another, except in the
// branches of a call of [Parallel] that is within a stage.
func (r *Run) Stage(
	ctx context.Context, name string, fn func(context.Context) (json.RawMessage, error),
) (json.RawMessage, error) {
	return r.stage(ctx, name, nil, func(ctx context.Context) (json.RawMessage, error) { return asSaved(fn(ctx)) })
}

// stage reuses or runs a stage. Its list is nil unless it is one of [Run.EachWith].
func (r *Run) stage(ctx context.Context, name string, list *itemList, fn stageFunc) (value json.RawMessage, err error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	at := r.scopeOf(ctx)
	path, err := at.enterStage(name)
	if err != nil {
		return nil, err
	}
	defer func() { at.leaveStage(path, err == nil) }()

	start := Event{Type: EventStageStarted, Stage: path, Parent: at.stage, ParentItem: at.item, Branch: at.branch}
	if list != nil {
		start.ID = list.id
		start.Items = len(list.names)
		if err := r.renameItems(path, list); err != nil {
			return nil, err
		}
	}
	past, err := at.reuseOrOutdate(start)
	if past != nil {
		at.restoreSessions(past.harnessSessions)
		reused := Event{Type: EventStageReused, Stage: path, Parent: at.stage, ParentItem: at.item, Branch: at.branch}
		_, err := r.journal.write(reused)
		return past.value, err
	}

	if err == nil {
		value, err = at.runStage(ctx, start, list, fn)
	}
	if err != nil {
		failed := Event{Type: EventStageFailed, Stage: path, Outcome: failureOutcome(ctx, err), Text: err.Error()}
		r.journal.note(failed)
		return nil, err
	}
	return value, nil
}

// runStage calls fn and saves its value.
func (s *scope) runStage(ctx context.Context, start Event, list *itemList, fn stageFunc) (json.RawMessage, error) {
	r, path := s.run, start.Stage
	if list != nil {
		if err := r.forgetOutdatedItems(path, list); err != nil {
			return nil, err
		}
	}
	if err := r.journal.commit(start); err != nil {
		return nil, err
	}

	body := r.newScope(s.parent, path, "", path+"/")
	body.restoreInnerSessions()
	value, err := fn(body.enter(ctx))
	if err != nil {
		return nil, err
	}
	return value, r.journal.commit(Event{Type: EventStageSaved, Stage: path, Value: value, Sessions: body.sessions()})
}

// enterStage makes a stage the one under way in s, and returns its path.
func (s *scope) enterStage(name string) (string, error) {
	path := s.prefix + name
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case strings.TrimSpace(name) == "" || strings.ToValidUTF8(name, "") != name:
		return "", errors.New("a stage needs a name, in UTF-8")
	case s.depth == maxStageDepth:
		return "", fmt.Errorf("stage %q is nested more than %d deep", name, maxStageDepth)
	case s.underWay != "":
		return "", hint.With(fmt.Errorf("stage %q cannot start beside stage %q", path, s.underWay),
			"stages run side by side only in wf.each, or in a wf.parallel that is itself within a stage")
	case s.taken[path] || !s.claimPath(path):
		return "", fmt.Errorf("there is already a stage called %q: give each its own name", path)
	}
	s.underWay = path
	s.taken[path] = true
	if s.outer == nil {
		s.run.journal.setStage(path)
	}
	return path, nil
}

// claimPath reports whether path is free for a stage within p. Stages of two parents can spell
// the same path, since a name may hold a slash, and the items 1 and "1" look alike in it.
func (p *parent) claimPath(path string) bool {
	r := p.run
	r.mu.Lock()
	defer r.mu.Unlock()
	if owner := r.stageParents[path]; owner != nil && (owner.stage != p.stage || owner.item != p.item) {
		return false
	}
	r.stageParents[path] = p
	return true
}

func (s *scope) leaveStage(path string, saved bool) {
	r := s.run
	r.state.update(func() { r.state.closeRoutes(path) })

	s.mu.Lock()
	defer s.mu.Unlock()
	s.underWay = ""
	s.taken[path] = saved
	if s.outer == nil {
		r.journal.setStage("")
	}
}

// reuseOrOutdate returns the history of the stage that start describes, if its value can be
// reused. Otherwise it logs that the stages of earlier attempts that would come after it are
// forgotten. If that fails, the next stage tries again.
func (s *scope) reuseOrOutdate(start Event) (reusable *stageHistory, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	followsRun := slices.ContainsFunc(s.ran, func(b branch) bool { return !b.beside(s.branch) })

	var stale []string
	s.run.journal.read(func(h *history) {
		past := h.stage(start.Stage)
		switch {
		case past == nil:
		case past.parentName() != s.stage || past.parentItem != s.item,
			followsRun && s.unreached[past.name],
			past.saved && (past.itemsID == "") != (start.ID == ""):
			// The earlier stage of this name was another one, or depended on work that has run again.
			stale = pathsOf([]*stageHistory{past})
		case past.saved && past.itemsID == start.ID && !followsRun:
			reusable = past
			return
		}
		stale = append(stale, pathsOf(s.outdatedBy(h, start.Stage))...)
	})

	if reusable == nil && !slices.ContainsFunc(s.ran, func(b branch) bool { return slices.Equal(b, s.branch) }) {
		s.ran = append(s.ran, s.branch)
	}
	if len(stale) > 0 {
		// The start of the stage, which comes next, takes this to the disk.
		forgotten := Event{Type: EventStagesForgotten, Stage: start.Stage, Stages: stale}
		if _, err := s.run.journal.append(forgotten); err != nil {
			return nil, err
		}
	}
	for _, path := range append(stale, start.Stage) {
		delete(s.unreached, path)
	}
	return reusable, nil
}

// outdatedBy returns the stages of earlier attempts that would come after the one at path.
// The parent's mutex must be held.
func (s *scope) outdatedBy(h *history, path string) []*stageHistory {
	if len(s.unreached) == 0 {
		return nil
	}
	var outdated []*stageHistory
	for _, other := range h.within(s.stage, s.item) {
		if s.unreached[other.name] && other.name != path && !other.branch.beside(s.branch) {
			outdated = append(outdated, other)
		}
	}
	return outdated
}

// asSaved returns a value as it will come back from the log. It passes err through, so
// that it can wrap a call directly.
func asSaved(value json.RawMessage, err error) (json.RawMessage, error) {
	if err != nil {
		return nil, err
	}
	if len(value) == 0 {
		return json.RawMessage("null"), nil
	}
	if err := nesting.Check(value); err != nil {
		return nil, fmt.Errorf("the value cannot be saved: %w", err)
	}
	var compact bytes.Buffer
	if err := json.Compact(&compact, value); err != nil {
		return nil, fmt.Errorf("the value is not JSON: %w", err)
	}
	return compact.Bytes(), nil
}
