//go:build linux

package main

import (
	"context"
	"fmt"
	"time"

	"github.com/awf/awf"
)

// An overhead compares two contenders on a link that stays up: awf without resuming, and with it.
type overhead struct {
	comparison
	// ceiling is how many percent longer the work may take, or zero.
	ceiling float64
}

func overheads() []overhead {
	const ceiling = 5
	const near, far = clientHome + "/large", farHost + ":" + serverHome + "/large"
	cold := comparison{name: "resuming: cold `exec true`, 50 ms", rounds: 21,
		setUp: withoutSetUp(offAndOn("exec", farHost, "--", "true")...)}
	return []overhead{
		{comparison: statOffAndOn("resuming: a stat, 50 ms", farHost, 101), ceiling: ceiling},
		{comparison: cold, ceiling: ceiling},
		{comparison: copyOffAndOn("resuming: 256 MiB up, 50 ms", near, far), ceiling: ceiling},
		{comparison: copyOffAndOn("resuming: 256 MiB down, 50 ms", far, near), ceiling: ceiling},
		{comparison: statOffAndOn("resuming: a stat, loopback", nearHost, 10001)},
	}
}

func (o overhead) report(rounds int) (met bool) {
	_, times := o.measure(rounds)
	off, on := median(times[0]), median(times[1])
	percent := 100 * float64(on-off) / float64(off)
	met = o.ceiling == 0 || percent <= o.ceiling
	ceiling := ""
	if o.ceiling > 0 {
		ceiling = fmt.Sprintf("%g%%%s", o.ceiling, verdict(met))
	}
	fmt.Printf("| %s | %s | %s | %+.1f%% | %s |\n", o.name, formatDuration(off), formatDuration(on), percent, ceiling)
	return met
}

func offAndOn(name string, args ...string) []contender {
	return []contender{
		awfCommand(append([]string{name, "--resume", "0"}, args...)...),
		awfCommand(append([]string{name, "--resume", "10m"}, args...)...),
	}
}

func copyOffAndOn(name, from, to string) comparison {
	return copying(name, 5, from, to, makeLargeFile, offAndOn("cp", from, to)...)
}

func statOffAndOn(name, host string, rounds int) comparison {
	return comparison{name: name, rounds: rounds, setUp: func() ([]contender, func()) {
		off := open(host)
		on := must(awf.Open(context.Background(), host, awf.Options{Resume: 10 * time.Minute}))
		tearDown := func() {
			off.Close()
			on.Close()
		}
		return []contender{{work: func() { statHome(off) }}, {work: func() { statHome(on) }}}, tearDown
	}}
}
