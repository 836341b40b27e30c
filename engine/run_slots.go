package engine

import (
	"context"
	"fmt"
	"sync"
)

// connectionSlots limits how many items have connections of their own at once, so that the process
// does not run out of files. Items that connect to nothing, or share a connection, need no slot.
type connectionSlots struct {
	limit   int
	explain func()

	mu    sync.Mutex
	taken map[*parent]bool // by item
	// takenWithin counts, for each item, the slots of the items within it.
	takenWithin map[*parent]int
	changed     chan struct{} // closed and replaced whenever a slot is taken or given back
}

func newConnectionSlots(limit int, log func(string)) *connectionSlots {
	const notice = "the limit on open files lets %d items connect at a time; raise it with ulimit -n"
	return &connectionSlots{
		limit:       limit,
		explain:     sync.OnceFunc(func() { log(fmt.Sprintf(notice, limit)) }),
		taken:       map[*parent]bool{},
		takenWithin: map[*parent]int{},
		changed:     make(chan struct{}),
	}
}

// take waits until the item that body is within, if any, has a slot.
func (s *connectionSlots) take(ctx context.Context, body *parent) error {
	item := body.nearestItem()
	if item == nil {
		return nil
	}
	for {
		taken, changed := s.tryTake(item)
		if taken {
			return nil
		}
		s.explain()
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (s *connectionSlots) tryTake(item *parent) (taken bool, changed <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.taken[item] {
		return true, nil
	}
	if len(s.taken) >= s.limit && !s.holdsUpOuterItem(item) {
		return false, s.changed
	}
	s.taken[item] = true
	s.count(item, 1)
	return true, nil
}

// holdsUpOuterItem reports whether item is within one that has a slot, and in which no other has.
// Such an item must not wait, or all the slots could belong to items that wait for those within them.
func (s *connectionSlots) holdsUpOuterItem(item *parent) bool {
	for outer := item.outer.nearestItem(); outer != nil; outer = outer.outer.nearestItem() {
		if s.taken[outer] {
			return s.takenWithin[outer] == 0
		}
	}
	return false
}

// giveBack frees the slot of an item that has ended, if it has one.
func (s *connectionSlots) giveBack(item *parent) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.takenWithin, item)
	if s.taken[item] {
		delete(s.taken, item)
		s.count(item, -1)
	}
}

// count tells the outer items and those that wait that item has taken a slot or given it back.
func (s *connectionSlots) count(item *parent, change int) {
	for outer := item.outer.nearestItem(); outer != nil; outer = outer.outer.nearestItem() {
		s.takenWithin[outer] += change
	}
	close(s.changed)
	s.changed = make(chan struct{})
}
