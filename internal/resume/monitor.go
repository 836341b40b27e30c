package resume

import (
	"context"
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	"github.com/awf/awf/internal/text"
)

// Status is the state of a connection's link. The zero value is a link that works.
type Status struct {
	// Down says that the link has been lost for long enough to tell the user.
	Down bool
	// NeedsLogin says that the client cannot log in again by itself.
	NeedsLogin bool
	// Reason, unless empty, says why reconnecting fails. It is not yet escaped.
	Reason string
}

// Monitor publishes the [Status] of a connection's link. A nil Monitor stands for a
// connection that does not resume, whose link is never down.
type Monitor struct {
	client *Client
	muted  atomic.Int64

	mu      sync.Mutex
	status  Status
	changed chan struct{}
}

// NewMonitor returns a monitor whose link works.
func NewMonitor() *Monitor { return &Monitor{changed: make(chan struct{})} }

// MonitorOf returns the monitor of a stream or an environment, or nil if it has none.
func MonitorOf(connection io.Closer) *Monitor {
	if monitored, ok := connection.(interface{ LinkMonitor() *Monitor }); ok {
		return monitored.LinkMonitor()
	}
	return nil
}

// Client returns the stream that m describes. It is nil unless this process has that
// stream, so it is for a connection that goes through a holder.
func (m *Monitor) Client() *Client {
	if m == nil {
		return nil
	}
	return m.client
}

// Status returns the status, and a channel that is closed when that changes.
func (m *Monitor) Status() (Status, <-chan struct{}) {
	if m == nil {
		return Status{}, nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.status, m.changed
}

// Set publishes a status.
func (m *Monitor) Set(status Status) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if status != m.status {
		m.status = status
		close(m.changed)
		m.changed = make(chan struct{})
	}
}

// Follow calls show with each new status until ctx is done. It starts with the present
// one if the link is down. A show that is slow misses some, but never the latest.
func (m *Monitor) Follow(ctx context.Context, show func(Status)) {
	var shown Status
	for {
		status, changed := m.Status()
		if status != shown {
			shown = status
			show(status)
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
}

// WhileUp returns a context that also ends once the link is down.
func (m *Monitor) WhileUp(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	if m != nil {
		go m.Follow(ctx, func(Status) { cancel() }) // Follow first calls this when the link is down.
	}
	return ctx, cancel
}

// Announce writes a line to notices whenever the link of the named target is lost or
// is back, until ctx is done.
func (m *Monitor) Announce(ctx context.Context, notices io.Writer, name string) {
	m.Follow(ctx, func(status Status) {
		if m.muted.Load() == 0 {
			fmt.Fprintf(notices, "awf: %s: %s\n", text.Escape(name), status)
		}
	})
}

// Mute silences [Monitor.Announce] until unmute is called, for a caller that shows the
// status in its own way.
func (m *Monitor) Mute() (unmute func()) {
	if m == nil {
		return func() {}
	}
	m.muted.Add(1)
	return func() { m.muted.Add(-1) }
}

// String words the change to this status as one line that is safe to print.
func (s Status) String() string {
	switch {
	case !s.Down:
		return "reconnected"
	case s.Reason != "":
		return "still reconnecting: " + text.Escape(s.Reason)
	}
	return "connection lost; reconnecting"
}
