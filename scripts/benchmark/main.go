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

	startLink()
	l := newLab(*scratch, *tree)
	if *script != "" {
		fmt.Println(run("bash", "-c", "exec 2>&1; "+*script))
		return
	}

	met := true
	fmt.Println("| Work | awf | Peer | Its time | Times faster | Target |\n|---|--:|---|--:|--:|--:|")
	for _, c := range l.comparisons() {
		if chosen.MatchString(c.name) {
			met = c.report(*rounds) && met
		}
	}
	fmt.Println("\n| Cost | Measured | At most |\n|---|--:|--:|")
	for _, c := range l.costs() {
		if chosen.MatchString(c.name) {
			met = c.report() && met
		}
	}
	if !met {
		log.Fatal("\nbenchmark: a target was missed")
	}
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
