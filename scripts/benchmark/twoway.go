//go:build linux

package main

import (
	"fmt"
	"os"
	"sync"
	"syscall"
	"time"
)

const (
	twoWayHere  = clientHome + "/both"
	twoWayThere = serverHome + "/both"
	twoWaySaves = 9
)

// saveCost is what one save takes to arrive, and what it moves, with the echo of its arrival.
type saveCost struct{ seconds, kilobytes float64 }

func twoWayCosts() []cost {
	measure := sync.OnceValue(measureTwoWaySaves)
	var rows []cost
	for i, where := range []string{"here", "on the host"} {
		name := "`--two-way --watch`, one save " + where + " among 30,000 files, 50 ms"
		seconds := func() float64 { return measure()[i].seconds }
		kilobytes := func() float64 { return measure()[i].kilobytes }
		rows = append(rows,
			cost{name: name, unit: "s", ceiling: 0.2, measure: seconds},
			cost{name: "traffic, " + name, unit: "kB", ceiling: 10, measure: kilobytes},
		)
	}
	return rows
}

// measureTwoWaySaves returns the costs of a save here, and of one on the host.
func measureTwoWaySaves() [2]saveCost {
	makeSmallFiles(twoWayHere, 30_000)
	defer run("rm", "-rf", twoWayHere, twoWayThere)
	watch := newCommand("awf", "sync", twoWayHere, farHost+":"+twoWayThere, "--two-way", "--watch")
	watch.Stderr = os.Stderr
	check(watch.Start())
	defer func() {
		check(watch.Process.Signal(syscall.SIGINT))
		_ = watch.Wait() // It exits as an interrupted command does.
	}()

	save(twoWayHere, twoWayThere, "ready")
	waitForQuietLink(3 * time.Second)
	run("diff", "-rq", twoWayHere, twoWayThere)
	return [2]saveCost{measureSaves(twoWayHere, twoWayThere), measureSaves(twoWayThere, twoWayHere)}
}

func measureSaves(from, to string) saveCost {
	var times []time.Duration
	before := bytesOnLink()
	for i := range twoWaySaves {
		times = append(times, timed(func() { save(from, to, fmt.Sprint("save ", i, " in ", from)) }))
		waitForQuietLink(400 * time.Millisecond)
	}
	return saveCost{seconds: median(times).Seconds(), kilobytes: (bytesOnLink() - before) / twoWaySaves / 1000}
}

// save edits a file of one tree, and returns once the other has the edit.
func save(from, to, content string) {
	const file = "/150/15000"
	check(os.WriteFile(from+file, []byte(content), 0o644))
	waitUntil("a save has arrived", func() bool {
		arrived, _ := os.ReadFile(to + file) // Until the first pass there is none.
		return string(arrived) == content
	})
}

// waitForQuietLink returns once the link has carried no more than an idle connection does for a while.
func waitForQuietLink(pause time.Duration) {
	const idleBytesPerSecond = 2000 // An idle connection moves about 350, but in bursts.
	waitUntil("the link is quiet", func() bool {
		before := bytesOnLink()
		time.Sleep(pause)
		return bytesOnLink()-before < idleBytesPerSecond*pause.Seconds()
	})
}
