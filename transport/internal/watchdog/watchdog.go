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

// Dog cancels a context when a wait takes too long. It is safe for concurrent use.
type Dog struct {
	cancel context.CancelCauseFunc
	mu     sync.Mutex
	timer  *time.Timer
}

// Start returns a dog whose clock is not yet running, and the context that it
// cancels. The caller must call Stop.
func Start(ctx context.Context) (context.Context, *Dog) {
	ctx, cancel := context.WithCancelCause(ctx)
	return ctx, &Dog{cancel: cancel}
}

// Expect starts the clock anew. If it runs out, the context's cause is an error
// that names the wait and is a context.DeadlineExceeded.
func (d *Dog) Expect(wait Wait, limit time.Duration) {
	d.replace(time.AfterFunc(limit, func() { d.cancel(&timeout{wait, limit}) }))
}

// Pause stops the clock until the next Expect.
func (d *Dog) Pause() { d.replace(nil) }

// Stop stops the clock and cancels the context.
func (d *Dog) Stop() {
	d.Pause()
	d.cancel(nil)
}

func (d *Dog) replace(timer *time.Timer) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.timer != nil {
		d.timer.Stop()
	}
	d.timer = timer
}

type timeout struct {
	wait  Wait
	limit time.Duration
}

func (t *timeout) Error() string {
	return fmt.Sprintf("timed out after %v waiting for %s", t.limit, t.wait.For)
}

func (t *timeout) Hint() string  { return t.wait.Advice }
func (t *timeout) Unwrap() error { return context.DeadlineExceeded }
