package engine

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/awf/awf/engine/internal/nesting"
)

type stageFunc = func(context.Context) (json.RawMessage, error)

// Stage returns the value that an earlier attempt saved under name, or else calls
// fn and saves its value. Once one stage has had to run, all after it run too.
// Stages follow one another: they neither nest nor overlap.
func (r *Run) Stage(
	ctx context.Context, name string, fn func(context.Context) (json.RawMessage, error),
) (json.RawMessage, error) {
	return r.stage(ctx, name, nil, func(ctx context.Context) (json.RawMessage, error) { return asSaved(fn(ctx)) })
}

// stage reuses or runs a stage. Its list is nil unless it is one of [Run.EachItem].
func (r *Run) stage(ctx context.Context, name string, list *itemList, fn stageFunc) (value json.RawMessage, err error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if err := r.enterStage(name); err != nil {
		return nil, err
	}
	defer func() { r.leaveStage(name, err == nil) }()

	start := Event{Type: EventStageStarted, Stage: name}
	if list != nil {
		start.ID = list.id
		start.Items = len(list.names)
		if err := r.renameItems(name, list); err != nil {
			return nil, err
		}
	}
	past := r.reusable(start)
	if past != nil {
		r.mu.Lock()
		maps.Copy(r.harnessSessions, past.harnessSessions)
		r.mu.Unlock()
		_, err := r.journal.write(Event{Type: EventStageReused})
		return past.value, err
	}

	value, err = r.runStage(ctx, start, list, fn)
	if err != nil {
		r.journal.note(Event{Type: EventStageFailed, Text: err.Error()})
		return nil, err
	}
	r.mu.Lock()
	sessions := maps.Clone(r.harnessSessions)
	r.mu.Unlock()
	return value, r.journal.commit(Event{Type: EventStageSaved, Value: value, Sessions: sessions})
}

func (r *Run) runStage(ctx context.Context, start Event, list *itemList, fn stageFunc) (json.RawMessage, error) {
	if err := r.forgetStale(); err != nil {
		return nil, err
	}
	if list != nil {
		if err := r.forgetOutdatedItems(start.Stage, list); err != nil {
			return nil, err
		}
	}
	if err := r.journal.commit(start); err != nil {
		return nil, err
	}
	return fn(ctx)
}

// enterStage makes a stage the one under way.
func (r *Run) enterStage(name string) error {
	j := r.journal
	j.mu.Lock()
	defer j.mu.Unlock()
	switch {
	case strings.TrimSpace(name) == "" || strings.ToValidUTF8(name, "") != name:
		return errors.New("a stage needs a name, in UTF-8")
	case j.stage != "":
		return fmt.Errorf("stage %q cannot start within or beside stage %q: stages follow one another",
			name, j.stage)
	case r.reached[name]:
		return fmt.Errorf("there is already a stage called %q: give each its own name", name)
	}
	j.stage = name
	return nil
}

// reusable returns the history of the stage that start describes, if its value can be reused.
// The first stage that has to run makes those of earlier attempts that would come after it stale.
func (r *Run) reusable(start Event) *stageHistory {
	j := r.journal
	j.mu.Lock()
	defer j.mu.Unlock()
	if r.caughtUp {
		return nil
	}
	past := j.history.stage(start.Stage)
	saved := past != nil && past.saved
	if saved && past.itemsID == start.ID {
		return past
	}

	r.caughtUp = true
	// A saved stage that had items and now has none, or the reverse, shares only its name with this one.
	if saved && (past.itemsID == "" || start.ID == "") {
		r.stale = append(r.stale, past.name)
	}
	for _, other := range j.history.stages {
		if _, reached := r.reached[other.name]; !reached && other != past {
			r.stale = append(r.stale, other.name)
		}
	}
	return nil
}

// forgetStale logs that the stale stages are forgotten. If it fails, the next stage tries again.
func (r *Run) forgetStale() error {
	var stale []string
	r.journal.read(func(*history) { stale = r.stale })
	if len(stale) == 0 {
		return nil
	}
	if err := r.journal.commit(Event{Type: EventStagesForgotten, Stages: stale}); err != nil {
		return err
	}
	r.journal.mu.Lock()
	defer r.journal.mu.Unlock()
	r.stale = nil
	return nil
}

func (r *Run) leaveStage(name string, saved bool) {
	r.state.update(func() { r.state.closeRoutes(name) })

	r.journal.mu.Lock()
	defer r.journal.mu.Unlock()
	r.journal.stage = ""
	r.reached[name] = saved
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
