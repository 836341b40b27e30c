// Package watchdog puts a time limit on each wait of a dialogue with a host.
package watchdog

import (
	"context"
	"fmt"
	"sync"
	"time"
)

// DefaultLimit applies to a wait that nothing else sets a limit for.
const DefaultLimit = 15 * time.Second

// Wait is one thing that is waited for.
type Wait struct {
	// For completes "timed out waiting for".
	For string
	// Advice is the hint of the timeout's error.
	Advice string
}

// Watchdog cancels a context when a wait takes too long. It is safe for concurrent use.
type Watchdog struct {
	cancel context.CancelCauseFunc
	mu     sync.Mutex
	timer  *time.Timer
	limit  time.Duration // what timer was started with
}

type contextKey struct{}

// Start returns a watchdog whose clock is not yet running, and the context that it
// cancels. The caller must call Stop.
func Start(ctx context.Context) (context.Context, *Watchdog) {
	ctx, cancel := context.WithCancelCause(ctx)
	w := &Watchdog{cancel: cancel}
	return context.WithValue(ctx, contextKey{}, w), w
}

// Suspend stops the clock of the innermost watchdog of ctx, if it has one, for a wait that is
// not the host's doing. Calling resume starts the same wait anew.
func Suspend(ctx context.Context) (resume func()) {
	w, found := ctx.Value(contextKey{}).(*Watchdog)
	if !found {
		return func() {}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	suspended := w.timer
	if suspended == nil || !suspended.Stop() {
		return func() {}
	}
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.timer == suspended {
			suspended.Reset(w.limit)
		}
	}
}

// Expect starts the clock anew. If it runs out, the context's cause is an error
// that names the wait and is a context.DeadlineExceeded.
func (w *Watchdog) Expect(wait Wait, limit time.Duration) {
	expire := func() { w.cancel(&timeoutError{wait: wait, limit: limit}) }
	w.replace(time.AfterFunc(limit, expire), limit)
}

// Pause stops the clock until the next Expect.
func (w *Watchdog) Pause() { w.replace(nil, 0) }

// Stop stops the clock and cancels the context.
func (w *Watchdog) Stop() {
	w.Pause()
	w.cancel(nil)
}

func (w *Watchdog) replace(timer *time.Timer, limit time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.timer != nil {
		w.timer.Stop()
	}
	w.timer = timer
	w.limit = limit
}

type timeoutError struct {
	wait  Wait
	limit time.Duration
}

func (t *timeoutError) Error() string {
	return fmt.Sprintf("timed out after %v waiting for %s", t.limit, t.wait.For)
}

func (t *timeoutError) Hint() string  { return t.wait.Advice }
func (t *timeoutError) Unwrap() error { return context.DeadlineExceeded }

// CauseOr returns why ctx has ended, or err if it has not. An operation that the
// end of ctx interrupted fails with an error that says less than the cause does.
func CauseOr(ctx context.Context, err error) error {
	if cause := context.Cause(ctx); cause != nil {
		return cause
	}
	return err
}
