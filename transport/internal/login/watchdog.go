package login

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"
)

// stage is a step of a login, worded to follow "timed out while".
type stage string

const (
	connecting     stage = "connecting"
	greeting       stage = "waiting for the server's greeting"
	exchanging     stage = "exchanging keys"
	authenticating stage = "authenticating"
)

// watchdog ends a context when one stage takes too long. x/crypto's own
// Timeout covers only the TCP connection.
type watchdog struct {
	limit   time.Duration
	timer   *time.Timer
	cancel  context.CancelCauseFunc
	current atomic.Pointer[stage]
}

func startWatchdog(ctx context.Context, limit time.Duration) (context.Context, *watchdog) {
	w := &watchdog{limit: limit}
	ctx, w.cancel = context.WithCancelCause(ctx)
	w.current.Store(new(connecting))
	w.timer = time.AfterFunc(limit, func() { w.cancel(&timeoutError{w.stage(), limit}) })
	return ctx, w
}

func (w *watchdog) enter(next stage) {
	w.current.Store(&next)
	w.timer.Reset(w.limit)
}

func (w *watchdog) stage() stage { return *w.current.Load() }

func (w *watchdog) stop() {
	w.timer.Stop()
	w.cancel(nil)
}

type timeoutError struct {
	stage stage
	limit time.Duration
}

func (e *timeoutError) Error() string {
	return fmt.Sprintf("timed out after %v while %s", e.limit, e.stage)
}

func (e *timeoutError) Hint() string {
	check := "check that the host is up and that nothing blocks its SSH port"
	if e.stage == authenticating {
		check = "check that the host is not overloaded and that your SSH agent is not waiting for you"
	}
	return check + ", or allow longer with -o ConnectTimeout=SECONDS"
}
