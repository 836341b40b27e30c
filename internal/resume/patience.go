package resume

import (
	"context"
	"errors"
	"io"
	"time"
)

// errDown is the cause of a context that [Monitor.Outlast] has ended.
var errDown = errors.New("the link is down")

// Down reports whether the link is down now.
func (m *Monitor) Down() bool {
	status, _ := m.Status()
	return status.Down
}

// WithTimeout is like [context.WithTimeout], but does not count the time in which the
// link is down. The context has no deadline, and its cause is [context.DeadlineExceeded].
func (m *Monitor) WithTimeout(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	if m == nil {
		return context.WithTimeout(ctx, limit)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		for ctx.Err() == nil {
			status, changed := m.Status()
			since := time.Now()
			var expired <-chan time.Time
			if !status.Down {
				expired = time.After(limit)
			}
			select {
			case <-expired:
				cancel(context.DeadlineExceeded)
			case <-changed:
			case <-ctx.Done():
			}
			if !status.Down {
				limit -= time.Since(since)
			}
		}
	}()
	return ctx, func() { cancel(nil) }
}

// Outlast returns a context for cleaning up. It goes on after ctx has ended, but only
// while the link is up, so that whoever has cancelled does not wait through an outage.
func (m *Monitor) Outlast(ctx context.Context) (context.Context, context.CancelFunc) {
	lasting, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		m.Follow(lasting, func(Status) { cancel(errDown) }) // Follow first calls this when the link is down.
	})
	return lasting, func() {
		stop()
		cancel(nil)
	}
}

// WorkerGone reports whether the stream has ended because its worker has, rather than
// because the client gave up or was closed.
func (c *Client) WorkerGone() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, gone := errors.AsType[goneError](c.err)
	return gone || c.err == io.EOF || c.err == io.ErrUnexpectedEOF
}
