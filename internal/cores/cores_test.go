package cores

import (
	"runtime"
	"testing"
)

func TestOnlyARunOfLoneLightCallsGivesUpCores(t *testing.T) {
	const all = 3
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(all))
	t.Cleanup(func() { state.all, state.streak = 0, 0 })
	lightCalls := func(count int) {
		for range count {
			Enter(true)
			Leave()
		}
	}
	want := func(when string, cores int) {
		t.Helper()
		if got := runtime.GOMAXPROCS(0); got != cores {
			t.Errorf("%s: %d cores, want %d", when, got, cores)
		}
	}

	lightCalls(2 * patience)
	want("before Conserve", all)

	Conserve()
	lightCalls(patience - 1)
	want("after a few light calls", all)
	lightCalls(1)
	want("after enough of them", 1)

	Enter(false)
	want("at the start of a heavy call", all)
	lightCalls(2 * patience)
	want("during a heavy call", all)
	Leave()
	lightCalls(2 * patience)
	want("after a heavy call and many light ones", 1)

	Enter(true)
	lightCalls(1)
	want("with two light calls at once", all)
	Leave()
}
