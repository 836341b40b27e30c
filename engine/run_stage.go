package engine

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
)

type stageFunc = func(context.Context) (json.RawMessage, error)

// Stage returns the value that an earlier attempt saved under name, or else calls
// fn and saves its value. Once one stage has had to run, all after it run too.
// Stages follow one another: they neither nest nor overlap.
func (r *Run) Stage(
	ctx context.Context, name string, fn func(context.Context) (json.RawMessage, error),
) (json.RawMessage, error) {
	return r.stage(ctx, Event{Type: EventStageStarted, Stage: name}, fn)
}

// stage reuses or runs the stage that start, an [EventStageStarted], describes.
func (r *Run) stage(ctx context.Context, start Event, fn stageFunc) (value json.RawMessage, err error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	past, stale, err := r.enterStage(start.Stage, start.ID)
	if err != nil {
		return nil, err
	}
	defer func() { r.leaveStage(start.Stage, err == nil) }()

	if past != nil {
		r.mu.Lock()
		maps.Copy(r.harnessSessions, past.harnessSessions)
		r.mu.Unlock()
		_, err := r.journal.write(Event{Type: EventStageReused})
		return past.value, err
	}

	value, err = r.runStage(ctx, start, stale, fn)
	if err != nil {
		r.journal.note(Event{Type: EventStageFailed, Text: err.Error()})
		return nil, err
	}
	r.mu.Lock()
	sessions := maps.Clone(r.harnessSessions)
	r.mu.Unlock()
	return value, r.journal.commit(Event{Type: EventStageSaved, Value: value, Sessions: sessions})
}

func (r *Run) runStage(ctx context.Context, start Event, stale []string, fn stageFunc) (json.RawMessage, error) {
	if len(stale) > 0 {
		if err := r.journal.commit(Event{Type: EventStagesForgotten, Stages: stale}); err != nil {
			return nil, err
		}
	}
	if err := r.journal.commit(start); err != nil {
		return nil, err
	}
	return asSaved(fn(ctx))
}

// enterStage returns the stage's history if it can be reused. If not, it returns the
// stages of earlier attempts that would come after it, whose values it outdates.
func (r *Run) enterStage(name, itemsID string) (past *stageHistory, stale []string, err error) {
	j := r.journal
	j.mu.Lock()
	defer j.mu.Unlock()
	switch {
	case strings.TrimSpace(name) == "" || strings.ToValidUTF8(name, "") != name:
		return nil, nil, errors.New("a stage needs a name, in UTF-8")
	case j.stage != "":
		return nil, nil, fmt.Errorf("stage %q cannot start within or beside stage %q: stages follow one another",
			name, j.stage)
	case r.reached[name]:
		return nil, nil, fmt.Errorf("there is already a stage called %q: give each its own name", name)
	}

	j.stage = name
	past = j.history.stage(name)
	if past != nil && past.saved && past.itemsID == itemsID && !r.caughtUp {
		return past, nil, nil
	}
	for _, other := range j.history.stages {
		if _, reached := r.reached[other.name]; !reached && other.name != name {
			stale = append(stale, other.name)
		}
	}
	r.caughtUp = true
	return nil, stale, nil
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
	var compact bytes.Buffer
	if err := json.Compact(&compact, value); err != nil {
		return nil, fmt.Errorf("the value is not JSON: %w", err)
	}
	return compact.Bytes(), nil
}
