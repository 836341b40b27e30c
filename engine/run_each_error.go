package engine

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/awf/awf/internal/itempath"
)

// ItemsError is the failure of a stage that has tolerated failed items. See [EachOptions.Tolerate].
type ItemsError struct {
	// Stage is the stage's path.
	Stage string
	// Failed is not empty, and is in the order of the list.
	Failed []FailedItem
	// Total counts all items of the list, and NotStarted those that too many failures kept from starting.
	Total, NotStarted int
}

// FailedItem is one failure of an [ItemsError].
type FailedItem struct {
	// Name is the item's name as its path shows it.
	Name string
	Err  error
}

func (e *ItemsError) Error() string {
	names := make([]string, len(e.Failed))
	for i, item := range e.Failed {
		names[i] = item.Name
	}
	message := fmt.Sprintf("%d of %d items of %q failed: %s", len(names), e.Total, e.Stage, strings.Join(names, ", "))
	if e.NotStarted > 0 {
		message += fmt.Sprintf("; %d did not start", e.NotStarted)
	}
	return message
}

// Unwrap returns the error of the first failed item, which gives the failure its kind.
func (e *ItemsError) Unwrap() error { return e.Failed[0].Err }

// Detail returns the error of each item, followed by its own detail. It is not escaped.
func (e *ItemsError) Detail() string {
	var detail strings.Builder
	for _, item := range e.Failed {
		fmt.Fprintf(&detail, "%s: %v\n", item.Name, item.Err)
		for line := range strings.Lines(detailOf(item.Err)) {
			fmt.Fprintf(&detail, "  %s\n", strings.TrimSuffix(line, "\n"))
		}
	}
	return detail.String()
}

// itemFailures collects the errors of a stage's items. It is safe for concurrent use.
type itemFailures struct {
	tolerate int

	mu    sync.Mutex
	errs  []error // by position
	count int
	first error
	stop  error // the first that holds a [StopError]
}

func newItemFailures(items, tolerate int) *itemFailures {
	return &itemFailures{tolerate: tolerate, errs: make([]error, items)}
}

func (f *itemFailures) add(i int, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.errs[i] = err
	f.count++
	if f.first == nil {
		f.first = err
	}
	if _, stopped := errors.AsType[*StopError](err); stopped && f.stop == nil {
		f.stop = err
	}
}

// tooMany reports whether no more items may start.
func (f *itemFailures) tooMany() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.count > f.tolerate || f.stop != nil
}

// err returns the stage's error, if any, once its items have ended.
func (f *itemFailures) err(ctx context.Context, stage string, names []string, notStarted int) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case f.stop != nil:
		// A stop outranks an earlier failure, which the workflow could catch and carry on from.
		return f.stop
	case f.first == nil:
		return context.Cause(ctx)
	case f.tolerate == 0 || ctx.Err() != nil:
		return f.first
	}

	all := &ItemsError{Stage: stage, Total: len(names), NotStarted: notStarted}
	for i, err := range f.errs {
		if err != nil {
			name := strings.TrimPrefix(itempath.Join("", names[i]), "/")
			all.Failed = append(all.Failed, FailedItem{Name: name, Err: err})
		}
	}
	return all
}
