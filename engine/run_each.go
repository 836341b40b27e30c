package engine

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/awf/awf/internal/itempath"
)

// defaultLimit is how many items run at once, unless the workflow says otherwise.
const defaultLimit = 64

type itemFunc = func(ctx context.Context, i int) (json.RawMessage, error)

// Each is a stage that calls fn for each item, at most limit at once (64 for zero), and
// returns the values as a JSON array. It saves each value on its own, under the item's
// name. After a failure it starts no more items, and lets those under way finish. A later
// attempt runs only the items that are left, and any that have been added.
//
// A connection that only one item has used is closed when that item ends, as by [Env.Close].
func (r *Run) Each(
	ctx context.Context, name string, items []string, limit int,
	fn func(ctx context.Context, i int) (json.RawMessage, error),
) (json.RawMessage, error) {
	named := make([]Item, len(items))
	for i, item := range items {
		named[i] = Item{Name: item}
	}
	return r.EachWith(ctx, name, named, EachOptions{Limit: limit}, fn)
}

// EachOptions adjusts [Run.EachWith].
type EachOptions struct {
	// Limit is how many items run at once. The default is Wave, or else 64.
	Limit int
	// Tolerate, unless zero, is how many items may fail before no more are started. After
	// any failure the stage still fails in the end, with an [ItemsError].
	Tolerate int
	// Wave, unless zero, starts that many items, and the next ones only when all of those have
	// ended. Items that an earlier attempt has saved do not count.
	Wave int
}

// EachWith is [Run.Each] with more options, and for items that are not all known by a lasting name.
func (r *Run) EachWith(
	ctx context.Context, name string, items []Item, opts EachOptions,
	fn func(ctx context.Context, i int) (json.RawMessage, error),
) (json.RawMessage, error) {
	if opts.Tolerate < 0 || opts.Wave < 0 {
		return nil, fmt.Errorf("stage %q: Tolerate and Wave cannot be negative", name)
	}
	list := newItemList(items)
	// This comes before any item starts, since a path may cut a name in the middle of a secret.
	if err := r.journal.checkNames(list.names...); err != nil {
		return nil, err
	}
	return r.stage(ctx, name, list, func(ctx context.Context) (json.RawMessage, error) {
		return r.runItems(ctx, list.names, opts, fn)
	})
}

// runItems is the body of a stage that has items.
func (r *Run) runItems(ctx context.Context, names []string, opts EachOptions, fn itemFunc) (json.RawMessage, error) {
	each := r.scopeOf(ctx)
	values := make([][]byte, len(names))
	var left []int
	r.journal.read(func(h *history) {
		saved := h.stage(each.stage).items
		for i, name := range names {
			values[i] = saved[name]
			if values[i] == nil {
				left = append(left, i)
			}
		}
	})

	failures := newItemFailures(len(names), opts.Tolerate)
	var group errgroup.Group
	group.SetLimit(cmp.Or(opts.Limit, opts.Wave, defaultLimit))
	notStarted := len(left)
	for n, i := range left {
		if opts.Wave > 0 && n%opts.Wave == 0 {
			_ = group.Wait() // The errors are in failures.
		}
		// Each start is awaited, so that the log, and the views with it, keep the order of the list.
		started := make(chan bool)
		group.Go(func() error {
			if failures.tooMany() || ctx.Err() != nil {
				started <- false
				return nil
			}
			r.journal.note(Event{Type: EventItemStarted, Stage: each.stage, Name: names[i]})
			started <- true

			body := each.newItemScope(names[i])
			defer r.releaseConnections(ctx, body.parent)
			value, err := body.runItem(ctx, i, fn)
			values[i] = value
			if err != nil {
				failures.add(i, err)
				r.journal.note(Event{
					Type:    EventItemFailed,
					Stage:   each.stage,
					Name:    names[i],
					Outcome: failureOutcome(ctx, err),
					Text:    err.Error(),
				})
			}
			return nil
		})
		if !<-started {
			break
		}
		notStarted--
	}
	_ = group.Wait() // The errors are in failures.

	if err := failures.err(ctx, each.stage, names, notStarted); err != nil {
		return nil, err
	}
	return fmt.Appendf(nil, "[%s]", bytes.Join(values, []byte(","))), nil
}

// newItemScope starts the body of one item of the stage whose body is s.
func (s *scope) newItemScope(name string) *scope {
	body := s.run.newScope(s.parent, s.stage, name, itempath.Join(s.stage, name)+"/")
	body.depth = s.depth // An item is a part of its stage, and no level of its own.
	body.connections = map[*connection]bool{}
	return body
}

// runItem calls fn within s, which is the body of an item, and saves its value.
func (s *scope) runItem(ctx context.Context, i int, fn itemFunc) (json.RawMessage, error) {
	value, err := asSaved(fn(s.enter(ctx), i))
	if err != nil {
		return nil, err
	}
	saved := Event{Type: EventItemSaved, Stage: s.stage, Name: s.item, Value: value, Sessions: s.sessions()}
	return value, s.run.journal.commit(saved)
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
