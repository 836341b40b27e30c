package cli

import (
	"context"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"time"
)

// cleanupTime is how long signals are ignored after the one that cancels, so that a second
// Ctrl-C does not kill awf before it has stopped its processes. Then they kill as usual.
const cleanupTime = 5 * time.Second

// Interrupted is the cause of a context that a signal cancelled.
type Interrupted struct{ signal os.Signal }

func (i Interrupted) Error() string { return "stopped by a signal: " + i.signal.String() }
func (i Interrupted) exitCode() int { return exitSignal + signalNumber(i.signal) }

// signals is the running watch for the signals that stop awf.
type signals struct {
	diverted atomic.Pointer[chan struct{}]
	stop     func()
}

// DivertInterrupt makes the next Ctrl-C close the returned channel instead of
// cancelling the action's context. The one after that cancels it.
func (c *Call) DivertInterrupt() <-chan struct{} {
	interrupt := make(chan struct{})
	c.signals.diverted.Store(&interrupt)
	return interrupt
}

// watchSignals returns a context that a signal cancels, with [Interrupted] as the cause.
func watchSignals() (context.Context, *signals) {
	ctx, cancel := context.WithCancelCause(context.Background())
	received := make(chan os.Signal, 2)
	notifyStop(received)
	surviveBrokenPipes()

	var watcher sync.WaitGroup
	done := make(chan struct{})
	s := &signals{stop: func() {
		close(done)
		watcher.Wait()
		cancel(nil)
	}}
	watcher.Go(func() {
		defer signal.Stop(received)
		var cleanedUp <-chan time.Time
		for {
			select {
			case sig := <-received:
				if !s.divert(sig) && ctx.Err() == nil {
					cancel(Interrupted{signal: sig})
					cleanedUp = time.After(cleanupTime)
				}
			case <-cleanedUp:
				return
			case <-done:
				return
			}
		}
	})
	return ctx, s
}

// divert reports whether sig is a Ctrl-C that [Call.DivertInterrupt] asked for, and if so delivers it.
func (s *signals) divert(sig os.Signal) bool {
	if sig != os.Interrupt {
		return false
	}
	interrupt := s.diverted.Swap(nil)
	if interrupt != nil {
		close(*interrupt)
	}
	return interrupt != nil
}
