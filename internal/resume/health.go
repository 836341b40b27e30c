package resume

import "time"

const (
	// The link is taken for dead after silenceLimit without a byte from the worker, or
	// after stallLimit if data is waiting to be acknowledged.
	silenceLimit = 2500 * time.Millisecond
	stallLimit   = time.Second

	// A link that speaks again within longestLag was only slow, as one behind a deep
	// queue is. Both limits then double, up to maxPatience times their size. They
	// halve again after each calmTime without an alarm.
	longestLag  = 8 * time.Second
	maxPatience = 8
	calmTime    = 2 * time.Minute

	// After idleAfter without data, beats are idleBeatAfter apart, to spare a battery.
	idleAfter     = time.Minute
	idleBeatAfter = 15 * time.Second

	// announceAfter is how long the link is silent before the user is told. One that
	// holds bulkSize of our data, or has just carried that much, may merely be full, and
	// gets longestLag.
	announceAfter = 2 * time.Second
	bulkSize      = 256 << 10
	// trafficMemory is about how long data counts as just carried.
	trafficMemory = 10 * time.Second
)

// health judges a link by the ticks of its stream.
type health struct {
	// mayIdle says that beats may slow down.
	mayIdle bool
	// patience multiplies the limits, and never falls below minPatience.
	patience, minPatience int

	last activity
	// traffic is how many bytes have moved lately. It fades, but not during a silence.
	traffic uint64
	// silence is how long the worker has not been heard although it should have been.
	silence time.Duration
	// stall is the part of silence in which data was unacknowledged.
	stall time.Duration
	// unanswered says that something was sent after the worker was last heard.
	unanswered bool
	quiet      time.Duration // since anything was sent
	idle       time.Duration // since any data moved
	calm       time.Duration // since the last alarm
}

// count takes in one tick.
func (h *health) count(a activity) {
	wasSuspect := h.suspect()
	h.quiet = growUnless(h.quiet, a.spoke)
	h.idle = growUnless(h.idle, a.moved != h.last.moved)
	h.countTraffic(a.moved - h.last.moved)
	h.calm = growUnless(h.calm, wasSuspect)
	if h.calm >= calmTime {
		h.calm = 0
		h.patience = max(h.patience/2, h.minPatience)
	}

	switch {
	case a.heard && a.linked:
		if wasSuspect && h.last.linked && h.silence <= longestLag {
			h.patience = min(2*h.patience, maxPatience)
		}
		h.revive()
	case a.spoke || h.unanswered || !h.resting() || !a.linked:
		h.unanswered = true
		h.silence += tick
		h.stall = growUnless(h.stall, a.unacknowledged == 0)
	}
	h.last = a
}

func (h *health) countTraffic(moved uint64) {
	if h.silence < beatAfter {
		h.traffic -= h.traffic / uint64(trafficMemory/tick)
	}
	// The cap lets a fast transfer be forgotten as soon as a slow one.
	h.traffic = min(h.traffic+moved, 4*bulkSize)
}

func growUnless(d time.Duration, reset bool) time.Duration {
	if reset {
		return 0
	}
	return d + tick
}

// revive records that the worker has been heard on a link that is in use.
func (h *health) revive() {
	h.last.linked = true
	h.silence = 0
	h.stall = 0
	h.unanswered = false
}

// wake ends a rest, since the machine has slept and its link is probably gone.
func (h *health) wake() { h.idle = 0 }

func (h *health) resting() bool { return h.mayIdle && h.idle >= idleAfter }

func (h *health) beatDue() bool {
	if h.resting() {
		return h.quiet >= idleBeatAfter-tick
	}
	return h.quiet >= beatAfter-tick
}

// suspect reports whether a new link is needed.
func (h *health) suspect() bool {
	silent := h.silence >= time.Duration(h.patience)*silenceLimit
	stalled := h.stall >= time.Duration(h.patience)*stallLimit
	return !h.last.linked || silent || stalled
}

// down reports whether the user should be told that the link is lost.
func (h *health) down() bool {
	mayBeFull := h.last.unacknowledged >= bulkSize || h.traffic >= bulkSize
	if h.last.linked && mayBeFull {
		return h.suspect() && h.silence >= longestLag
	}
	return h.suspect() && h.silence >= announceAfter
}
