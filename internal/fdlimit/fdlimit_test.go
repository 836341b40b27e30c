package fdlimit

import (
	"context"
	"math"
	"testing"
)

func TestFit(t *testing.T) {
	for _, c := range []struct {
		parallel int
		limit    uint64
		want     int
	}{
		{parallel: 64, limit: 256, want: 16},
		{parallel: 8, limit: 256, want: 8},
		{parallel: 64, limit: 1024, want: 64},
		{parallel: math.MaxInt, limit: 1024, want: 70},
		{parallel: 64, limit: 20, want: 1},
		{parallel: 10_000, limit: math.MaxUint64, want: 10_000},
	} {
		if got := fit(c.parallel, c.limit); got != c.want {
			t.Errorf("%d targets with %d files: got %d, want %d", c.parallel, c.limit, got, c.want)
		}
	}
}

func TestACopyKeepsOneSlotWhenAnotherHasAllTheSpareOnes(t *testing.T) {
	spare := make(chan struct{}, 2)
	stalled := Slots{own: make(chan struct{}, 1), spare: spare}
	other := Slots{own: make(chan struct{}, 1), spare: spare}
	acquire := func(s Slots) (release func()) {
		release, err := s.Acquire(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		return release
	}
	for range 3 {
		acquire(stalled)
	}
	release := acquire(other)

	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := other.Acquire(ended); err != context.Canceled {
		t.Errorf("with every slot taken: %v", err)
	}
	release()
	acquire(other)
}
