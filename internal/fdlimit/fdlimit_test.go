package fdlimit

import (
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
