//go:build unix

package tasks

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/internal/hint"
)

// answerLimit is how long a supervisor may take to answer a probe. Tests shorten it.
var answerLimit = 10 * time.Second

// probeInterval is the time between probes while a request is under way.
const probeInterval = 500 * time.Millisecond

// responds reports false if the supervisor is there but silent, as after SIGSTOP. It asks for
// a watch, which the supervisor of every release answers with a byte at once. One that is
// gone or cannot be reached is left for the request itself to report.
func (d taskDir) responds(ctx context.Context) bool {
	limited, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	stream, hangUp, err := d.subscribe(limited, "watch")
	if err != nil {
		return true
	}
	defer hangUp()
	_, err = stream.Read(make([]byte, 1))
	return err == nil || limited.Err() == nil || ctx.Err() != nil
}

var errSilent = errors.New("the supervisor is silent")

// whileResponsive calls wait, and cancels it if the supervisor falls silent, which it then
// reports. A plain deadline would not do, since input may wait for ever for a task to take it.
func (d taskDir) whileResponsive(ctx context.Context, wait func(context.Context)) (silent bool) {
	ctx, cancel := context.WithCancelCause(ctx)
	var prober sync.WaitGroup
	prober.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(probeInterval):
			}
			if !d.responds(ctx) {
				cancel(errSilent)
			}
		}
	})
	wait(ctx)
	cancel(nil)
	prober.Wait()
	return errors.Is(context.Cause(ctx), errSilent)
}

// silenceError says that the supervisor is silent, and what has become of the request.
func (d taskDir) silenceError(consequence string) error {
	err := fault.New(envs.ErrTimeout, "its supervisor has not answered for %v; %s", answerLimit, consequence)
	return hint.With(err,
		"it may be suspended; on that machine, resume it with: pkill -CONT -f 'helper:supervise .*%s'",
		d.id())
}
