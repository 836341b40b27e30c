// Package cores keeps a server on one core while it answers light calls one at a time.
//
// Such a call passes through several goroutines, of which only one has work at any moment.
// With a core to spare, the runtime wakes another thread at each step. That takes longer than
// the step itself, and the thread competes with the command that the call has started.
package cores

import (
	"runtime"
	"sync"
)

// patience is how many light calls must come in a row before cores are given up. Each change
// stops the program for a moment, so mixed work should not cause one at every call.
const patience = 8

var state struct {
	sync.Mutex
	all    int // the program's own number of cores, or zero before Conserve
	open   int // the calls in progress
	streak int // the latest calls that were light and began alone, up to patience
}

// Conserve lets [Enter] change GOMAXPROCS. It suits only a program that does nothing but serve calls.
func Conserve() {
	state.Lock()
	defer state.Unlock()
	if state.all == 0 {
		state.all = runtime.GOMAXPROCS(0)
	}
}

// Enter notes that a call begins, and must be followed by [Leave]. A call that is not light,
// or that overlaps another, has all cores by the time Enter returns.
func Enter(light bool) {
	state.Lock()
	defer state.Unlock()
	state.open++
	if state.all == 0 {
		return
	}
	if !light || state.open > 1 {
		if state.streak == patience {
			runtime.GOMAXPROCS(state.all)
		}
		state.streak = 0
		return
	}
	if state.streak == patience-1 {
		runtime.GOMAXPROCS(1)
	}
	state.streak = min(state.streak+1, patience)
}

// Leave notes that a call has ended.
func Leave() {
	state.Lock()
	defer state.Unlock()
	state.open--
}
