package envs

import (
	"context"
	"sync"
	"time"
)

// An SSH channel has at most 2 MiB in flight, so on a long link only further
// connections make a large file go faster.
const (
	// longLink is the round trip from which that window is the limit.
	longLink = 10 * time.Millisecond
	// worthLanes is how much must be sent for their logins to pay.
	worthLanes = 48 << 20
	extraLanes = 3
)

// multilane is an environment that may be able to connect to its machine again. A
// caller's wrapper is not one, so no data goes round it.
type multilane interface {
	HasLanes() bool
	WithLane(ctx context.Context, use func(context.Context, ExecutionEnv)) error
}

// lane is a pair of connections. A side that is near is the same in every lane.
type lane struct{ from, to Files }

// lanes holds each lane once for every span that it can take on now.
type lanes chan lane

func (idle lanes) add(l lane) {
	for range spansAtOnce {
		idle <- l
	}
}

// openLanes returns at once, with the copy's own connections. Others join as they
// log in, if that is worth it; one that cannot is done without.
func (c *copier) openLanes(ctx context.Context, bytes int64) (idle lanes, closeAll func()) {
	idle = make(lanes, (1+extraLanes)*spansAtOnce)
	idle.add(lane{c.from, c.to})
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() {
		if bytes < worthLanes {
			return
		}
		withFrom, fromIsFar := c.from.laneLender(ctx)
		withTo, toIsFar := c.to.laneLender(ctx)
		for i := 0; i < extraLanes && (fromIsFar || toIsFar); i++ {
			running.Go(func() {
				withFrom(ctx, func(ctx context.Context, from ExecutionEnv) {
					withTo(ctx, func(ctx context.Context, to ExecutionEnv) {
						idle.add(lane{from, to})
						<-ctx.Done()
					})
				})
			})
		}
	})
	return idle, func() {
		cancel()
		running.Wait()
	}
}

// A lender calls use with a connection, or not at all.
type lender func(ctx context.Context, use func(context.Context, ExecutionEnv))

// laneLender lends further connections if s is far and has any, and else s itself.
func (s side) laneLender(ctx context.Context) (_ lender, far bool) {
	// One slow answer may be chance.
	if env, ok := s.ExecutionEnv.(multilane); ok && env.HasLanes() && s.answersSlowly(ctx) && s.answersSlowly(ctx) {
		return func(ctx context.Context, use func(context.Context, ExecutionEnv)) { _ = env.WithLane(ctx, use) }, true
	}
	return func(ctx context.Context, use func(context.Context, ExecutionEnv)) { use(ctx, s.ExecutionEnv) }, false
}

func (s side) answersSlowly(ctx context.Context) bool {
	asked := time.Now()
	_, err := s.Stat(ctx, "/", StatOptions{})
	return err == nil && time.Since(asked) >= longLink
}
