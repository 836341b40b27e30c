//go:build linux

// Command benchmark measures awf against other tools, and prints the tables of docs/performance.md.
//
// Run it through scripts/bench, which starts it in namespaces of its own. It changes the mounts,
// users and network that it finds there.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"regexp"
	"slices"
)

func main() {
	log.SetFlags(0)
	scratch := flag.String("scratch", "", "a `directory` on disk that holds awf and awf-worker")
	tree := flag.String("tree", "", "the `directory` to copy as a source tree")
	only := flag.String("only", "", "measure only the work whose name matches `regexp`")
	rounds := flag.Int("rounds", 0, "take `n` turns at each work, in place of its own number")
	script := flag.String("c", "", "measure nothing, but run this `script` in the lab, such as a profiler")
	flag.Parse()
	chosen, err := regexp.Compile(*only)
	check(err)
	if os.Getpid() != 1 {
		log.Fatal("benchmark: run scripts/bench, which starts this in namespaces of its own")
	}

	network := startLink()
	l := newLab(*scratch, *tree)
	if *script != "" {
		fmt.Println(run("bash", "-c", "exec 2>&1; "+*script))
		return
	}

	report := &report{chosen: chosen, rounds: *rounds}
	printTable(report, "| Work | awf | Peer | Its time | Times faster | Target |\n|---|--:|---|--:|--:|--:|",
		append(l.comparisons(), deltaComparisons()...))
	printTable(report, "| Cost | Measured | At most |\n|---|--:|--:|",
		slices.Concat(l.costs(), fleetCosts(), l.deltaCosts(), watchCosts(), toolCosts()))
	printTable(report, "| Two-way sync | Measured | At most |\n|---|--:|--:|", twoWayCosts())
	printTable(report, "| Usable again after | Median | Slowest | Target |\n|---|--:|--:|--:|", recoveries(network))
	printTable(report, "| Resuming on | Off | On | Change | At most |\n|---|--:|--:|--:|--:|", overheads())
	printTable(report, "| A full link | Notices | Switched | Further logins | At most |\n|---|--:|--:|--:|--:|",
		saturations(network))
	if report.missed {
		log.Fatal("benchmark: a target was missed")
	}
}

// A row is one measurement.
type row interface {
	title() string
	// report measures, prints the result, and says if its targets were met. Unless rounds
	// is zero, a row that takes turns takes that many.
	report(rounds int) (met bool)
}

// report is what the user has asked to measure, and whether a target has been missed.
type report struct {
	chosen *regexp.Regexp
	rounds int
	missed bool
}

// printTable measures the chosen rows. It prints nothing if there are none.
func printTable[R row](r *report, header string, rows []R) {
	rows = slices.DeleteFunc(rows, func(row R) bool { return !r.chosen.MatchString(row.title()) })
	if len(rows) == 0 {
		return
	}
	fmt.Println(header)
	for _, row := range rows {
		met := row.report(r.rounds)
		r.missed = r.missed || !met
	}
	fmt.Println()
}

// check exits on an error, which ends every process of the namespace. A figure that was measured
// on a failure would be worse than none.
func check(err error) {
	if err != nil {
		log.Fatal("benchmark: ", err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func verdict(met bool) string {
	if met {
		return ""
	}
	return " **missed**"
}
