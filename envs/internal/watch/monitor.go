// Package watch finds changes to files on this machine, and holds what the local
// and the remote envs.Watcher share.
//
// Both modes keep a snapshot of each target and report how the disk differs from
// it. Polling compares all of it every time. In native mode the kernel's notifications
// say where to look, so their order and their kinds need not be trusted.
package watch

import (
	"cmp"
	"context"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
)

const (
	defaultInterval = 500 * time.Millisecond
	// gatherTime lets the notifications of one save or one rename share a batch.
	gatherTime = 15 * time.Millisecond
	// A native monitor compares everything too, once in this many intervals. The
	// kernel says nothing of mounts, or of writes by mmap or another hard link.
	rescanIntervals = 60
	// The pause after comparing everything is at least this many times as long
	// as that took, so that a huge tree does not occupy a core.
	pollPauseFactor   = 2
	rescanPauseFactor = 100
)

// Monitor follows the targets of one watch. Apart from CatchUp, it belongs to one goroutine at a time.
type Monitor struct {
	ctx      context.Context
	interval time.Duration
	roots    []*root
	kernel   *kernel // nil when polling
	found    batch
	nextScan time.Time
	// catchUps carries the calls of CatchUp, each as a channel to close in answer.
	catchUps chan chan struct{}
	// catchingUp is true while a file counts as changed if its times are too recent to tell.
	catchingUp bool
}

// Cover takes the first snapshot of targets from [Prepare]. The monitor lasts as long
// as ctx, and must be Run.
func Cover(ctx context.Context, targets []envs.WatchTarget, opts envs.WatchOptions) (*Monitor, error) {
	return cover(ctx, targets, opts, changesUnseen)
}

func cover(
	ctx context.Context, targets []envs.WatchTarget, opts envs.WatchOptions, unseen func(dir string) bool,
) (*Monitor, error) {
	m := &Monitor{ctx: ctx, interval: cmp.Or(opts.Interval, defaultInterval), catchUps: make(chan chan struct{})}
	for _, target := range targets {
		if err := checkAccess(target.Path); err != nil {
			return nil, fault.Wrap(Op, target.Path, err)
		}
		m.roots = append(m.roots, &root{Monitor: m, target: target})
	}
	if !opts.Poll {
		m.kernel = openKernel(unseen)
	}
	m.scan()
	m.repairWatches()
	if err := fault.Done(ctx); err != nil {
		m.kernel.close()
		return nil, err
	}
	m.found = batch{}
	return m, nil
}

// Mode says how the monitor works now.
func (m *Monitor) Mode() envs.WatchMode {
	if m.polling() {
		return envs.WatchPolling
	}
	return envs.WatchNative
}

func (m *Monitor) polling() bool { return m.kernel == nil }

// Run publishes changes until the monitor's context is done, and returns why.
func (m *Monitor) Run(publish Publish) error {
	defer func() { m.kernel.close() }()
	tick := time.NewTimer(m.interval)
	defer tick.Stop()
	for m.ctx.Err() == nil {
		var caughtUp chan struct{}
		select {
		case <-m.ctx.Done():
		case caughtUp = <-m.catchUps:
			m.findAll()
		case <-m.kernel.arrivals():
			time.Sleep(gatherTime)
			m.kernel.dispatch()
		case <-tick.C:
			if time.Now().Before(m.nextScan) {
				m.checkRoots()
			} else {
				m.scan()
			}
			tick.Reset(m.interval)
		}
		m.repairWatches()
		if !m.found.empty() {
			publish(m.found.take(), m.Mode())
		}
		if caughtUp != nil {
			close(caughtUp)
		}
	}
	return fault.Done(m.ctx)
}

// CatchUp returns once Run has published every change made before the call.
func (m *Monitor) CatchUp(ctx context.Context) error {
	caughtUp := make(chan struct{})
	select {
	case m.catchUps <- caughtUp:
	case <-ctx.Done():
		return fault.Done(ctx)
	}
	select {
	case <-caughtUp:
		return nil
	case <-ctx.Done():
		return fault.Done(ctx)
	}
}

// findAll finds every change that has been made so far.
func (m *Monitor) findAll() {
	if !m.polling() {
		complete := m.kernel.awaitQueued(m.ctx)
		m.kernel.dispatch()
		if complete {
			m.checkRoots()
			return
		}
	}
	m.catchingUp = true
	m.scan()
	m.catchingUp = false
}

// scan compares every target with its snapshot.
func (m *Monitor) scan() {
	start := time.Now()
	for _, r := range m.roots {
		r.check(true)
	}
	pause := pollPauseFactor * time.Since(start)
	if !m.polling() {
		pause = max(rescanPauseFactor*time.Since(start), rescanIntervals*min(m.interval, time.Hour))
	}
	m.nextScan = time.Now().Add(pause)
}

// checkRoots notices targets whose paths lead elsewhere. Watching every directory
// and link above them would tell sooner, but some may not be readable, and kqueue
// holds a descriptor for every file in a watched directory.
func (m *Monitor) checkRoots() {
	if !m.polling() {
		for _, r := range m.roots {
			r.check(false)
		}
	}
}

// repairWatches restores the watches that were evicted or lost, or falls back to polling.
func (m *Monitor) repairWatches() {
	for !m.polling() && m.ctx.Err() == nil {
		k := m.kernel
		switch {
		case k.needsPolling:
			m.restart(nil)
		case k.overflowed:
			// After lost notifications, any of the watches may be stale.
			k.close()
			m.restart(openKernel(k.unseen))
		case !k.notifyEvicted():
			return
		}
	}
}

// restart replaces the watches with k, or with polling if k is nil, and reports an overflow.
func (m *Monitor) restart(k *kernel) {
	m.kernel.close()
	m.kernel = k
	m.found.overflow = true
	m.scan()
}
