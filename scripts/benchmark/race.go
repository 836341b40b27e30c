//go:build linux

package main

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// A race is one piece of work, which awf and its peers do in turns.
type race struct {
	name   string
	rounds int
	// enter prepares the race and returns the runners, awf first. Leave may be nil.
	enter func() (runners []runner, leave func())
	// before and after surround each turn and are not timed. Either may be nil.
	before, after func()
}

type runner struct {
	name string
	// target is how many times faster than this peer awf must be, or zero.
	target float64
	turn   func()
}

// field is the enter of a race that needs no preparation.
func field(runners ...runner) func() ([]runner, func()) {
	return func() ([]runner, func()) { return runners, nil }
}

func command(name string, target float64, argv ...string) runner {
	return runner{name, target, func() { run(argv...) }}
}

func awfCommand(args ...string) runner { return command("awf", 0, append([]string{"awf"}, args...)...) }

// report runs the race, prints a row for each peer, and says if all targets were met.
func (r race) report(rounds int) (met bool) {
	runners, leave := r.enter()
	defer optional(leave)
	times := make([][]time.Duration, len(runners))
	for range cmp.Or(rounds, r.rounds) {
		for i, runner := range runners {
			optional(r.before)
			times[i] = append(times[i], timed(runner.turn))
			optional(r.after)
		}
	}

	met = true
	ours := median(times[0])
	lead := r.name + " | " + brief(ours)
	for i, peer := range runners[1:] {
		theirs := median(times[i+1])
		ratio, target := float64(theirs)/float64(ours), ""
		if peer.target > 0 {
			target = fmt.Sprintf("%.3g%s", peer.target, verdict(ratio >= peer.target))
		}
		fmt.Printf("| %s | %s | %s | %.2f | %s |\n", lead, peer.name, brief(theirs), ratio, target)
		lead, met = "|", met && ratio >= peer.target
	}
	return met
}

func optional(step func()) {
	if step != nil {
		step()
	}
}

func timed(work func()) time.Duration {
	start := time.Now()
	work()
	return time.Since(start)
}

func median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}

func brief(d time.Duration) string {
	if d >= time.Second {
		return fmt.Sprintf("%.2f s", d.Seconds())
	}
	return fmt.Sprintf("%.3g ms", d.Seconds()*1000)
}
