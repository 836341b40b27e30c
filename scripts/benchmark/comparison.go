//go:build linux

package main

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// A comparison is one piece of work, which awf and other tools, its peers, do in turns.
type comparison struct {
	name   string
	rounds int
	// setUp prepares the comparison and returns the contenders, awf first.
	// The function tearDown may be nil.
	setUp func() (contenders []contender, tearDown func())
	// before and after surround each timed piece of work, and are not timed. Either may be nil.
	before, after func()
}

// A contender is one tool's way to do the work of a comparison.
type contender struct {
	name string
	// target is how many times faster than this peer awf must be, or zero.
	target float64
	work   func()
}

// withoutSetUp is the setUp of a comparison that needs no preparation.
func withoutSetUp(contenders ...contender) func() ([]contender, func()) {
	return func() ([]contender, func()) { return contenders, nil }
}

func command(name string, target float64, argv ...string) contender {
	return contender{name: name, target: target, work: func() { run(argv...) }}
}

func awfCommand(args ...string) contender {
	return command("awf", 0, append([]string{"awf"}, args...)...)
}

func (c comparison) title() string { return c.name }

// report runs the comparison, prints a row for each peer, and says if all targets were met.
func (c comparison) report(rounds int) (met bool) {
	contenders, times := c.measure(rounds)
	met = true
	ours := median(times[0])
	lead := c.name + " | " + formatDuration(ours)
	for i, peer := range contenders[1:] {
		theirs := median(times[i+1])
		ratio := float64(theirs) / float64(ours)
		target := ""
		if peer.target > 0 {
			target = fmt.Sprintf("%.3g%s", peer.target, verdict(ratio >= peer.target))
		}
		fmt.Printf("| %s | %s | %s | %.2f | %s |\n", lead, peer.name, formatDuration(theirs), ratio, target)
		lead = "|" // Only the first row names the work and awf's time.
		met = met && ratio >= peer.target
	}
	return met
}

// measure returns the contenders, and each one's times.
func (c comparison) measure(rounds int) ([]contender, [][]time.Duration) {
	contenders, tearDown := c.setUp()
	defer callIfSet(tearDown)
	times := make([][]time.Duration, len(contenders))
	for range cmp.Or(rounds, c.rounds) {
		for i, contender := range contenders {
			callIfSet(c.before)
			times[i] = append(times[i], timed(contender.work))
			callIfSet(c.after)
		}
	}
	return contenders, times
}

func callIfSet(step func()) {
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

func formatDuration(d time.Duration) string {
	if d >= time.Second {
		return fmt.Sprintf("%.2f s", d.Seconds())
	}
	return fmt.Sprintf("%.3g ms", d.Seconds()*1000)
}
