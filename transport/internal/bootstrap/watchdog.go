package bootstrap

import (
	"context"
	"fmt"
	"time"

	"github.com/awf/awf/internal/hint"
)

// stage is one wait for the host.
type stage struct {
	awaited string
	advice  string
	// patience multiplies the time limit.
	patience int
}

var (
	stageSession = stage{"a session", "the server accepted the login but starts no command; see its log", 1}
	stageShell   = stage{"the login shell to run a command", "a shell start-up file that reads stdin or starts another shell, or a forced command, has this effect; limit it to interactive logins, or raise ConnectTimeout if it is only slow", 1}
	stageSearch  = stage{"the installed worker to start", "if the home directory is on a stalled file system, choose another place with --remote-dir", 1}
	stageUpload  = stage{"the host to take more of the worker", "check the network, and the host's disk", 1}
	// On a slow link, a whole SSH window is still on its way after the last write.
	stageInstall = stage{"the uploaded worker to start", "check the network, and the host's disk", 8}
)

// watchdog cancels a context when a stage takes too long.
type watchdog struct {
	limit  time.Duration
	cancel context.CancelCauseFunc
	timer  *time.Timer
}

func newWatchdog(ctx context.Context, limit time.Duration) (context.Context, *watchdog) {
	ctx, cancel := context.WithCancelCause(ctx)
	return ctx, &watchdog{limit: limit, cancel: cancel}
}

// expect starts the clock anew.
func (w *watchdog) expect(s stage) {
	w.pause()
	limit := w.limit * time.Duration(s.patience)
	w.timer = time.AfterFunc(limit, func() {
		w.cancel(hint.With(&timeoutError{s.awaited, limit}, "%s", s.advice))
	})
}

func (w *watchdog) pause() {
	if w.timer != nil {
		w.timer.Stop()
	}
}

func (w *watchdog) stop() {
	w.pause()
	w.cancel(nil)
}

type timeoutError struct {
	awaited string
	limit   time.Duration
}

func (e *timeoutError) Error() string {
	return fmt.Sprintf("timed out after %v waiting for %s", e.limit, e.awaited)
}

func (e *timeoutError) Unwrap() error { return context.DeadlineExceeded }
