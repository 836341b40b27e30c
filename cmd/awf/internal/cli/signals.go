package cli

import (
	"context"
	"os"
	"os/signal"
	"sync/atomic"
	"time"
)

// cleanupTime is how long signals are ignored after the one that cancels, so that a second
// Ctrl-C does not kill awf before it has stopped its processes. Then they kill as usual.
const cleanupTime = 5 * time.Second

// signalError is the cause of a context that a signal cancelled.
type signalError struct{ signal os.Signal }

func (e signalError) Error() string { return "stopped by a signal: " + e.signal.String() }
func (e signalError) exitCode() int { return exitSignal + signalNumber(e.signal) }

// signals is the running watch for the signals that stop awf.
type signals struct {
	diverted atomic.Pointer[chan struct{}]
}

// DivertInterrupt makes the next Ctrl-C close the returned channel instead of
// cancelling the action's context. The one after that cancels it.
func (c *Call) DivertInterrupt() <-chan struct{} {
	interrupt := make(chan struct{})
	c.signals.diverted.Store(&interrupt)
	return interrupt
}

// watchSignals returns a context that a signal cancels, with [signalError] as the cause.
// Catching signals takes several hand-offs between threads, so it is done in the background.
func watchSignals() (context.Context, *signals) {
	ctx, cancel := context.WithCancelCause(context.Background())
	received := make(chan os.Signal, 2)
	stopping := stopSignals()
	caught := make(chan struct{})

	s := new(signals)
	go func() {
		signal.Notify(received, stopping...)
		defer signal.Stop(received)
		surviveBrokenPipes()
		close(caught)

		var cleanedUp <-chan time.Time
		for {
			select {
			case sig := <-received:
				if !s.divert(sig) && ctx.Err() == nil {
					cancel(signalError{signal: sig})
					cleanedUp = time.After(cleanupTime)
				}
			case <-cleanedUp:
				return
			}
		}
	}()
	return context.WithValue(ctx, caughtKey{}, caught), s
}

// caughtKey finds, in an action's context, the channel that is closed once signals are caught.
type caughtKey struct{}

// AwaitSignals returns once a signal cancels ctx instead of killing the program. Only the action
// of a [Command] that is Eager begins before that.
func AwaitSignals(ctx context.Context) {
	if caught, ok := ctx.Value(caughtKey{}).(chan struct{}); ok {
		<-caught
	}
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
