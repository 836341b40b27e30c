package engine

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// defaultLimit is how many items or branches run at once, unless told otherwise.
const defaultLimit = 64

// Stage returns the value that an earlier attempt saved under name, or else calls
// fn and saves its value. Once one stage has had to run, all after it run too.
// Stages follow one another: they neither nest nor overlap.
func (r *Run) Stage(ctx context.Context, name string, fn func(context.Context) (json.RawMessage, error)) (json.RawMessage, error) {
	return r.stage(ctx, Event{Stage: name}, fn)
}

func (r *Run) stage(ctx context.Context, start Event, fn func(context.Context) (json.RawMessage, error)) (value json.RawMessage, err error) {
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
		maps.Copy(r.sessions, past.sessions)
		r.mu.Unlock()
		return past.value, r.journal.write(Event{Type: EventStageReused}, false)
	}
	if len(stale) > 0 {
		err = r.journal.commit(Event{Type: EventStagesForgotten, Stages: stale})
	}
	if start.Type = EventStageStarted; err == nil {
		err = r.journal.commit(start)
	}
	if err == nil {
		value, err = asSaved(fn(ctx))
	}
	if err != nil {
		r.journal.note(Event{Type: EventStageFailed, Text: err.Error()})
		return nil, err
	}
	r.mu.Lock()
	sessions := maps.Clone(r.sessions)
	r.mu.Unlock()
	return value, r.journal.commit(Event{Type: EventStageSaved, Value: value, Sessions: sessions})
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
		return nil, nil, fmt.Errorf("stage %q cannot start within or beside stage %q: stages follow one another", name, j.stage)
	case r.passed[name]:
		return nil, nil, fmt.Errorf("there is already a stage called %q: give each its own name", name)
	}
	j.stage = name
	if past = j.history.stage(name); past != nil && past.saved && past.itemsID == itemsID && !r.caughtUp {
		return past, nil, nil
	}
	for _, other := range j.history.stages {
		if _, reached := r.passed[other.name]; !reached && other.name != name {
			stale = append(stale, other.name)
		}
	}
	r.caughtUp = true
	return nil, stale, nil
}

func (r *Run) leaveStage(name string, saved bool) {
	r.closeRoutes(name)
	r.journal.mu.Lock()
	defer r.journal.mu.Unlock()
	r.journal.stage, r.passed[name] = "", saved
}

// asSaved returns a value as it will come back from the log.
func asSaved(value json.RawMessage, err error) (json.RawMessage, error) {
	if err != nil {
		return nil, err
	} else if len(value) == 0 {
		return json.RawMessage("null"), nil
	}
	var compact bytes.Buffer
	if err := json.Compact(&compact, value); err != nil {
		return nil, fmt.Errorf("the value is not JSON: %w", err)
	}
	return compact.Bytes(), nil
}

// itemName is the key under which a context holds the name of its item.
type itemName struct{}

// Each is a stage that calls fn for each item, at most limit at once (64 for zero),
// and saves each value on its own, under the item's name. After a failure it starts
// no more and lets those under way finish; a later attempt runs only the items left,
// and any that have been added.
// It returns the values as a JSON array.
func (r *Run) Each(ctx context.Context, name string, items []string, limit int, fn func(ctx context.Context, i int) (json.RawMessage, error)) (json.RawMessage, error) {
	itemsID := fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%q", items)))
	return r.stage(ctx, Event{Stage: name, ID: itemsID, Items: len(items)}, func(ctx context.Context) (json.RawMessage, error) {
		var saved map[string]json.RawMessage
		r.journal.read(func(h *history) { saved = maps.Clone(h.stage(name).items) })
		values := make([][]byte, len(items))
		seen := map[string]int{}
		var failed atomic.Bool
		stops := make([]error, len(items)) // which outrank failures, since those can be caught
		var group errgroup.Group
		group.SetLimit(cmp.Or(limit, defaultLimit))
		for i, item := range items {
			if seen[item]++; seen[item] > 1 {
				item = fmt.Sprintf("%s\t%d", item, seen[item])
			}
			if values[i] = saved[item]; values[i] != nil {
				continue
			}
			group.Go(func() (err error) {
				if failed.Load() || ctx.Err() != nil {
					return nil
				}
				if values[i], err = asSaved(fn(context.WithValue(ctx, itemName{}, item), i)); err == nil {
					err = r.journal.commit(Event{Type: EventItemSaved, Name: item, Value: values[i]})
				}
				if _, stopped := errors.AsType[*StopError](err); stopped {
					stops[i] = err
				}
				if err != nil {
					failed.Store(true)
					r.journal.note(Event{Type: EventItemFailed, Name: item, Text: err.Error()})
				}
				return err
			})
		}
		err := group.Wait()
		if err := cmp.Or(cmp.Or(stops...), err, context.Cause(ctx)); err != nil {
			return nil, err
		}
		return fmt.Appendf(nil, "[%s]", bytes.Join(values, []byte(","))), nil
	})
}

// Parallel calls fn for 0 to n-1, in order and at most limit at once (all for zero).
// The first failure cancels the rest, and is returned once they have ended.
func Parallel(ctx context.Context, n, limit int, fn func(ctx context.Context, i int) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	slots := make(chan struct{}, cmp.Or(limit, n))
	var branches sync.WaitGroup
	for i := range n {
		if slots <- struct{}{}; ctx.Err() != nil {
			break
		}
		branches.Go(func() {
			defer func() { <-slots }()
			if err := fn(ctx, i); err != nil {
				cancel(err)
			}
		})
	}
	branches.Wait()
	return context.Cause(ctx)
}
