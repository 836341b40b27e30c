package fdlimit

import (
	"context"
	"math"
	"sync"
)

// filesPerSpareSlot sizes the spare slots so that their files fit beside those that [Fit] counts on.
const filesPerSpareSlot = 8

// spareSlots holds a value for each spare slot that is in use anywhere in this process.
var spareSlots = sync.OnceValue(func() chan struct{} {
	return make(chan struct{}, min(limit()/filesPerSpareSlot, math.MaxInt32))
})

// Slots bounds how many files one copy works on at once. A copy has one slot of its own, so that
// no stalled copy can stop it, and shares the spare ones with all the copies of this process.
type Slots struct {
	own, spare chan struct{}
}

// NewSlots returns the slots of one copy.
func NewSlots() Slots {
	return Slots{own: make(chan struct{}, 1), spare: spareSlots()}
}

// Acquire waits for a slot, which the caller releases when it has closed the file. It fails
// only if ctx ends.
func (s Slots) Acquire(ctx context.Context) (release func(), err error) {
	select {
	case s.own <- struct{}{}:
		return func() { <-s.own }, nil
	case s.spare <- struct{}{}:
		return func() { <-s.spare }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
