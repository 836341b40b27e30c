//go:build linux

package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
)

const (
	deltaSource      = clientHome + "/edited"
	deltaOld         = clientHome + "/old"
	deltaDestination = farHost + ":" + serverHome + "/edited"
)

// An edit is a script that makes the file $new from $old.
type edit struct{ name, script string }

var edits = []edit{
	{"4 bytes changed", `cp $old $new; printf edit | dd of=$new bs=1 seek=50000000 conv=notrunc`},
	{"1 KiB inserted", `{ head -c 50000000 $old; head -c 1K /dev/urandom; tail -c +50000001 $old; } >$new`},
	{"1 KiB appended", `{ cat $old; head -c 1K /dev/urandom; } >$new`},
	{"only touched", `cp $old $new`},
}

// deltaSizes holds the sizes of the edited file, and how many times faster than rsync awf must be.
var deltaSizes = []struct {
	name, bytes string
	target      float64
}{{"100 MiB", "100M", 1.2}, {"1 GiB", "1G", 1.1}}

func (e edit) make(bytes string) {
	shell(fmt.Sprintf("old=%s new=%s; head -c %s /dev/urandom >$old; %s", deltaOld, deltaSource, bytes, e.script))
}

func restoreOldVersion() {
	shell(fmt.Sprintf("cp %s %s; touch -d 2020-01-01 %[2]s; chown %s %[2]s", deltaOld, onDisk(deltaDestination), user))
}

func checkNewVersion() { run("cmp", deltaSource, onDisk(deltaDestination)) }
func removeVersions()  { run("rm", deltaSource, deltaOld, onDisk(deltaDestination)) }

func deltaComparisons() []comparison {
	var rows []comparison
	for _, size := range deltaSizes {
		for _, e := range edits {
			rows = append(rows, e.comparison(e.name+" in "+size.name+", 50 ms", size.bytes, size.target))
		}
	}
	rewrite := edit{script: `head -c 100M /dev/urandom >$new`}
	return append(rows, rewrite.comparison("nothing in common in 100 MiB, 50 ms", "100M", 0))
}

func (e edit) comparison(name, bytes string, target float64) comparison {
	return comparison{
		name:   name,
		rounds: 5,
		before: restoreOldVersion,
		after:  checkNewVersion,
		setUp: func() ([]contender, func()) {
			e.make(bytes)
			return []contender{
				awfCommand("sync", deltaSource, deltaDestination),
				command("`rsync -a`", target, "rsync", "-a", deltaSource, deltaDestination),
			}, removeVersions
		},
	}
}

func (l *lab) deltaCosts() []cost {
	var rows []cost
	for _, size := range deltaSizes {
		for _, e := range edits {
			measure := func() float64 { return e.kilobytesMoved(size.bytes) }
			name := "traffic, " + e.name + " in " + size.name
			rows = append(rows, cost{name: name, unit: "kB", ceiling: 60, measure: measure})
		}
	}
	return append(rows, l.memoryCost("memory, 10 GiB over an old version", updateHuge))
}

// kilobytesMoved counts the packets of a whole sync in both directions, with its login and their headers.
func (e edit) kilobytesMoved(bytes string) float64 {
	e.make(bytes)
	defer removeVersions()
	restoreOldVersion()
	before := bytesOnLink()
	run("awf", "sync", deltaSource, deltaDestination)
	moved := bytesOnLink() - before
	checkNewVersion()
	return moved / 1000
}

// bytesOnLink returns what the link has delivered so far.
func bytesOnLink() float64 {
	_, counters, _ := strings.Cut(read("/proc/net/dev"), device+":")
	return must(strconv.ParseFloat(strings.Fields(counters)[0], 64))
}

// updateHuge copies a file over a version that has other bytes every 8 MiB, so that most chunks are listed.
func updateHuge(file string) {
	old := must(os.Create(file + ".copy"))
	size := must(strconv.ParseInt(hugeSize, 10, 64))
	for offset := int64(0); offset < size; offset += 8 << 20 {
		must(old.WriteAt([]byte(strconv.FormatInt(offset, 10)), offset))
	}
	check(old.Close())
	run("chown", user, old.Name())
	uploadHuge(file)
}
