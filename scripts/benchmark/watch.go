//go:build linux

package main

import (
	"fmt"
	"os"
	"slices"
	"sync"
	"time"
)

func watchCosts() []cost { return saveCosts("one save under `--watch`", 0.1, 5, "--delete") }

// saveCosts returns the time and the traffic of one save under a sync --watch that has further flags.
func saveCosts(name string, seconds, kilobytes float64, flags ...string) []cost {
	name += ", 30,000 files, 50 ms"
	measure := sync.OnceValue(func() saveCost { return measureWatch(flags) })
	delay := func() float64 { return measure().seconds }
	traffic := func() float64 { return measure().kilobytes }
	return []cost{
		{name: name + ": time", unit: "s", ceiling: seconds, measure: delay},
		{name: name + ": traffic", unit: "kB", ceiling: kilobytes, measure: traffic},
	}
}

// measureWatch returns the median time until a save has arrived, and the mean size of its packets both ways.
func measureWatch(flags []string) saveCost {
	const from, to = clientHome + "/watched", serverHome + "/watched"
	const saves, pause = 11, 500 * time.Millisecond
	makeSmallFiles(from, 30_000)
	defer run("rm", "-rf", from, to)

	cmd := newCommand(slices.Concat([]string{"awf", "sync", "--watch", "-q", from, farHost + ":" + to}, flags)...)
	cmd.Stderr = os.Stderr
	check(cmd.Start())
	save := func(number int) {
		// Like many editors, it renames a new file over the old one.
		file := fmt.Sprintf("/%d/%d", number, 100*number)
		write(from+file+"~", read(from+file), fmt.Sprint("save ", number))
		check(os.Rename(from+file+"~", from+file))
		saved := read(from + file)
		waitUntil("the save arrives", func() bool {
			content, _ := os.ReadFile(to + file)
			return string(content) == saved+"\n"
		})
	}
	// The first pass may bring the first of these, but has ended before the second.
	save(saves)
	save(saves + 1)
	time.Sleep(4 * pause)

	var times []time.Duration
	before := bytesOnLink()
	for number := range saves {
		times = append(times, timed(func() { save(number) }))
		time.Sleep(pause)
	}
	moved := bytesOnLink() - before

	check(cmd.Process.Signal(os.Interrupt))
	_ = cmd.Wait() // Its exit code is that of an interrupt.
	run("diff", "-rq", from, to)
	return saveCost{seconds: median(times).Seconds(), kilobytes: moved / saves / 1000}
}
