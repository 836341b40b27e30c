package envs

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/awf/awf/envs/internal/copying"
)

// An SSH channel has at most 2 MiB in flight, so on a long link only further
// connections make a large file go faster.
const (
	// longRoundTrip is the round trip from which that window limits the speed.
	longRoundTrip = 10 * time.Millisecond
	// minBytesForLanes is how much must be sent to make up for the time of further logins.
	minBytesForLanes = 48 << 20
	extraLanes       = 3
)

// laneOpener is an environment that may be able to open further connections to its machine.
// A caller's wrapper around an environment lacks these methods, so no connection is opened behind its back.
type laneOpener interface {
	HasLanes() bool
	WithLane(ctx context.Context, use func(context.Context, ExecutionEnv)) error
}

// A lane is a connection to the source and one to the destination, over which spans
// travel. A side that needs no further connections is the same in every lane.
type lane struct {
	from, to copying.Calls[Condition, Stored]
}

// lanePool holds the lanes of a copy.
type lanePool struct {
	// first is made of the copy's own connections.
	first lane
	// free holds each lane once for every further batch that it can carry at the moment.
	free chan lane
	// expected counts the bytes that have turned out to need sending.
	expected atomic.Int64
	// openMore returns at once. Further lanes join the pool as they log in.
	openMore func()
}

func (p *lanePool) add(l lane) {
	for range batchesPerLane {
		p.free <- l
	}
}

// expect notes that so many bytes are to be sent, and opens further lanes once they are worth having.
func (p *lanePool) expect(bytes int64) {
	if p.expected.Add(bytes) >= minBytesForLanes {
		p.openMore()
	}
}

// newLanePool returns a pool that holds the copy's own connections. A further login that
// fails is no error. The caller must call closeAll.
func (c *copier) newLanePool(ctx context.Context) (pool *lanePool, closeAll func()) {
	pool = &lanePool{
		first: lane{from: c.from.CopyCalls(), to: c.to.CopyCalls()},
		free:  make(chan lane, (1+extraLanes)*batchesPerLane),
	}
	pool.add(pool.first)

	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	logIn := func() {
		from := c.from.laneEnd(ctx)
		to := c.to.laneEnd(ctx)
		if from.opener == nil && to.opener == nil {
			return
		}
		for range extraLanes {
			running.Go(func() { pool.keepLaneOpen(ctx, from, to) })
		}
	}
	pool.openMore = sync.OnceFunc(func() { running.Go(logIn) })
	return pool, func() {
		cancel()
		running.Wait()
	}
}

// keepLaneOpen opens a lane, adds it to the pool, and closes it when ctx is done.
func (p *lanePool) keepLaneOpen(ctx context.Context, from, to laneEnd) {
	from.withConnection(ctx, func(ctx context.Context, source ExecutionEnv) {
		to.withConnection(ctx, func(ctx context.Context, destination ExecutionEnv) {
			p.add(lane{from: source.CopyCalls(), to: destination.CopyCalls()})
			<-ctx.Done()
		})
	})
}

// laneEnd says how the extra lanes reach one side: each over a new connection from
// opener or, if that is nil, all over shared.
type laneEnd struct {
	opener laneOpener
	shared ExecutionEnv
}

// laneEnd chooses new connections if s can open them and its link is long.
func (s side) laneEnd(ctx context.Context) laneEnd {
	if opener, ok := s.ExecutionEnv.(laneOpener); ok && opener.HasLanes() && s.hasLongLink(ctx) {
		return laneEnd{opener: opener}
	}
	return laneEnd{shared: s.ExecutionEnv}
}

// withConnection calls use with a connection for one lane, unless the login fails.
func (e laneEnd) withConnection(ctx context.Context, use func(context.Context, ExecutionEnv)) {
	if e.opener == nil {
		use(ctx, e.shared)
		return
	}
	_ = e.opener.WithLane(ctx, use)
}

// hasLongLink times two round trips, because one slow answer may be chance.
func (s side) hasLongLink(ctx context.Context) bool {
	for range 2 {
		start := time.Now()
		_, err := s.Stat(ctx, "/", StatOptions{})
		if err != nil || time.Since(start) < longRoundTrip {
			return false
		}
	}
	return true
}
