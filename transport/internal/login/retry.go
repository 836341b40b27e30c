package login

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"time"

	"github.com/awf/awf/transport/internal/sshconfig"
)

const (
	// The pause between tries doubles from firstPause to longestPause.
	firstPause   = 50 * time.Millisecond
	longestPause = time.Second
	// maxDrops limits the tries at a server that drops connections without being
	// known to be busy. Once it has sent its greeting, sshd counts each against us.
	maxDrops = 7
)

// errDropped reports a connection that the server closed before authentication.
// It is the one failure that is retried, since no key has been offered yet.
var errDropped = errors.New("the server closed the connection")

// busyError is a connection that was closed before the server's greeting.
type busyError struct {
	error
	limit time.Duration
}

func (e busyError) Unwrap() error { return e.error }

// Busy marks err as a connection that host closed before its greeting, as sshd does
// beyond MaxStartups. That earns no penalty, so [Retry] goes on until host's time limit.
func Busy(err error, host *sshconfig.Host) error {
	return busyError{error: err, limit: stepLimit(host)}
}

// Retry calls try, and calls it again after a growing pause if the server dropped the
// connection before authentication. It returns the last try's error.
func Retry(ctx context.Context, log *slog.Logger, try func() error) error {
	start := time.Now()
	drops := 0
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		err := try()
		wait := pause/2 + rand.N(pause)
		busy, isBusy := errors.AsType[busyError](err)
		switch {
		case isBusy:
			left := busy.limit - time.Since(start)
			if left <= 0 {
				return err
			}
			wait = min(wait, left)
		case errors.Is(err, errDropped):
			drops++
			if drops == maxDrops {
				return err
			}
		default:
			return err
		}

		log.Debug("dropped before authentication; trying again", "error", err)
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
