// Package promise checks that what a release offered to programs is still offered.
//
// A test derives one line of text for each thing that a program can depend on, such as a flag
// or a JSON field, and [Check] compares those lines with a list in the repository.
package promise

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("promise", false, "add what is new to the lists of promised names")

// Check fails the test unless offered holds every line of the file, and no other line.
// With -promise it adds the new lines to the file. It never removes one.
func Check(t *testing.T, file string, offered []string) {
	t.Helper()
	content, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	promised := strings.FieldsFunc(string(content), func(r rune) bool { return r == '\n' })
	for _, line := range promised {
		if !slices.Contains(offered, line) {
			t.Errorf("promised, but gone or changed: %s", line)
		}
	}

	all := slices.Concat(promised, offered)
	slices.Sort(all)
	all = slices.Compact(all)
	if *update {
		if err := os.WriteFile(file, []byte(strings.Join(all, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
		return
	}
	for _, line := range all {
		if !slices.Contains(promised, line) {
			t.Errorf("not in %s; if it is to be kept for good, run this test with -promise: %s", file, line)
		}
	}
}
