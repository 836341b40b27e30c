package engine

import (
	"context"
	"sync"
	"time"

	"github.com/awf/awf/internal/resume"
)

// A clock is an operation's deadline, which can be paused and brought forward.
type clock struct {
	expire func()

	mu    sync.Mutex
	left  time.Duration // zero for no limit
	since time.Time
	timer *time.Timer // nil while stopped

	paused, linkDown bool
}

// startClock returns a clock that calls expire once it has run for limit, unless that is zero.
func startClock(limit time.Duration, expire func()) *clock {
	c := &clock{expire: expire, left: limit}
	c.resume()
	return c
}

func (c *clock) pause()  { c.adjust(func() { c.paused = true }) }
func (c *clock) resume() { c.adjust(func() { c.paused = false }) }

// shorten ends a pause, and leaves at most limit.
func (c *clock) shorten(limit time.Duration) {
	c.adjust(func() {
		c.paused = false
		if c.left == 0 || c.left > limit {
			c.left = limit
		}
	})
}

// skipOutages also stops the clock whenever a link is down, until ctx is done.
func (c *clock) skipOutages(ctx context.Context, link *resume.Monitor) {
	link.Follow(ctx, func(status resume.Status) {
		c.adjust(func() { c.linkDown = status.Down })
	})
}

// adjust calls change with the clock stopped, and then lets it run if it should.
func (c *clock) adjust(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.timer != nil {
		c.timer.Stop()
		c.timer = nil
		c.left = max(c.left-time.Since(c.since), 1) // Zero would lift the limit.
	}
	change()
	if !c.paused && !c.linkDown && c.left > 0 {
		c.since = time.Now()
		c.timer = time.AfterFunc(c.left, c.expire)
	}
}

// deadline returns when time will be up, or the zero time if the clock is stopped or has no limit.
func (c *clock) deadline() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.timer == nil {
		return time.Time{}
	}
	return c.since.Add(c.left)
}
