package engine

import (
	"sync"
	"time"
)

// clock is an operation's deadline, which can be paused and brought forward.
type clock struct {
	expire func()

	mu    sync.Mutex
	left  time.Duration // zero for no limit
	since time.Time
	timer *time.Timer // nil while paused
}

func startClock(limit time.Duration, expire func()) *clock {
	c := &clock{expire: expire, left: limit}
	c.resume()
	return c
}

// stop pauses the clock.
func (c *clock) stop() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.timer != nil {
		c.timer.Stop()
		c.left, c.timer = max(c.left-time.Since(c.since), 1), nil
	}
}

func (c *clock) resume() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.timer == nil && c.left > 0 {
		c.since, c.timer = time.Now(), time.AfterFunc(c.left, c.expire)
	}
}

// shorten makes the clock run, with at most limit left.
func (c *clock) shorten(limit time.Duration) {
	c.stop()
	c.mu.Lock()
	if c.left == 0 || c.left > limit {
		c.left = limit
	}
	c.mu.Unlock()
	c.resume()
}

// deadline returns when time will be up, or the zero time if that is not known.
func (c *clock) deadline() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.timer == nil {
		return time.Time{}
	}
	return c.since.Add(c.left)
}
