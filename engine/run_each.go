package engine

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// defaultLimit is how many items run at once, unless the workflow says otherwise.
const defaultLimit = 64

type itemFunc = func(ctx context.Context, i int) (json.RawMessage, error)

// Each is a stage that calls fn for each item, at most limit at once (64 for zero), and
// returns the values as a JSON array. It saves each value on its own, under the item's
// name. After a failure it starts no more items, and lets those under way finish. A later
// attempt runs only the items that are left, and any that have been added.
func (r *Run) Each(
	ctx context.Context, name string, items []string, limit int,
	fn func(ctx context.Context, i int) (json.RawMessage, error),
) (json.RawMessage, error) {
	named := make([]Item, len(items))
	for i, item := range items {
		named[i] = Item{Name: item}
	}
	return r.EachItem(ctx, name, named, limit, fn)
}

// EachItem is [Run.Each] for items that are not all known by a lasting name.
func (r *Run) EachItem(
	ctx context.Context, name string, items []Item, limit int,
	fn func(ctx context.Context, i int) (json.RawMessage, error),
) (json.RawMessage, error) {
	list := newItemList(items)
	// This comes before any item starts, since a path may cut a name in the middle of a secret.
	if err := r.journal.checkNames(list.names...); err != nil {
		return nil, err
	}
	return r.stage(ctx, name, list, func(ctx context.Context) (json.RawMessage, error) {
		return r.runItems(ctx, list.names, limit, fn)
	})
}

// runItems is the body of a stage that has items.
func (r *Run) runItems(ctx context.Context, names []string, limit int, fn itemFunc) (json.RawMessage, error) {
	stage := r.scopeOf(ctx).stage
	var saved map[string]json.RawMessage
	r.journal.read(func(h *history) { saved = maps.Clone(h.stage(stage).items) })

	values := make([][]byte, len(names))
	errs := make([]error, len(names))
	var failed atomic.Bool
	var group errgroup.Group
	group.SetLimit(cmp.Or(limit, defaultLimit))
	for i, name := range names {
		values[i] = saved[name]
		if values[i] != nil {
			continue
		}
		// Each start is awaited, so that the log, and the views with it, keep the order of the list.
		started := make(chan struct{})
		group.Go(func() error {
			if failed.Load() || ctx.Err() != nil {
				close(started)
				return nil
			}
			r.journal.note(Event{Type: EventItemStarted, Stage: stage, Name: name})
			close(started)

			values[i], errs[i] = r.runItem(ctx, name, i, fn)
			if errs[i] != nil {
				failed.Store(true)
				r.journal.note(Event{
					Type:    EventItemFailed,
					Stage:   stage,
					Name:    name,
					Outcome: failureOutcome(ctx, errs[i]),
					Text:    errs[i].Error(),
				})
			}
			return errs[i]
		})
		<-started
	}
	firstErr := group.Wait()

	// A stop outranks an earlier failure, which the workflow could catch and carry on from.
	for _, err := range errs {
		if _, stopped := errors.AsType[*StopError](err); stopped {
			return nil, err
		}
	}
	if firstErr != nil {
		return nil, firstErr
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return fmt.Appendf(nil, "[%s]", bytes.Join(values, []byte(","))), nil
}

func (r *Run) runItem(ctx context.Context, name string, i int, fn itemFunc) (json.RawMessage, error) {
	each := r.scopeOf(ctx)
	body := r.newScope(each.parent, each.stage, name, ItemPath(each.stage, name)+"/")
	body.depth = each.depth // An item is a part of its stage, and no level of its own.
	value, err := asSaved(fn(body.enter(ctx), i))
	if err != nil {
		return nil, err
	}
	saved := Event{Type: EventItemSaved, Stage: each.stage, Name: name, Value: value, Sessions: body.sessions()}
	return value, r.journal.commit(saved)
}

// Parallel calls fn for 0 to n-1, in order and at most limit at once (all for zero).
// The first failure cancels the rest, and is returned once they have ended.
func Parallel(ctx context.Context, n, limit int, fn func(ctx context.Context, i int) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	enterBranch := branchOut(ctx)
	slots := make(chan struct{}, cmp.Or(limit, n))
	var branches sync.WaitGroup
	for i := range n {
		slots <- struct{}{}
		if ctx.Err() != nil {
			break
		}
		branches.Go(func() {
			defer func() { <-slots }()
			if err := fn(enterBranch(i), i); err != nil {
				cancel(err)
			}
		})
	}
	branches.Wait()
	return context.Cause(ctx)
}
