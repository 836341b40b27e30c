package engine

import (
	"sync"
	"time"
)

// A clock is an operation's deadline, which can be paused and brought forward.
type clock struct {
	expire func()

	mu    sync.Mutex
	left  time.Duration // zero for no limit
	since time.Time
	timer *time.Timer // nil while paused
}

// startClock returns a clock that calls expire once it has run for limit, unless that is zero.
func startClock(limit time.Duration, expire func()) *clock {
	c := &clock{expire: expire, left: limit}
	c.resume()
	return c
}

func (c *clock) pause() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.timer != nil {
		c.timer.Stop()
		c.timer = nil
		c.left = max(c.left-time.Since(c.since), 1) // Zero would lift the limit.
	}
}

func (c *clock) resume() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.timer == nil && c.left > 0 {
		c.since = time.Now()
		c.timer = time.AfterFunc(c.left, c.expire)
	}
}

// shorten makes the clock run, with at most limit left.
func (c *clock) shorten(limit time.Duration) {
	c.pause()
	c.mu.Lock()
	if c.left == 0 || c.left > limit {
		c.left = limit
	}
	c.mu.Unlock()
	c.resume()
}

// deadline returns when time will be up, or the zero time if the clock is paused or has no limit.
func (c *clock) deadline() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.timer == nil {
		return time.Time{}
	}
	return c.since.Add(c.left)
}
