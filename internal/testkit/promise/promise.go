// Package promise holds the tests' lists of what a release promises to programs.
package promise

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("promise", false, "add what is new to the lists of promised names")

// Check fails unless offered holds each line of a file, and no other. With -promise it
// adds new lines to the file. It never removes one.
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
	for _, line := range offered {
		if !slices.Contains(promised, line) && !*update {
			t.Errorf("not in %s; if it is to be kept for good, run this test with -promise: %s", file, line)
		}
	}
	if *update {
		all := slices.Compact(slices.Sorted(slices.Values(append(promised, offered...))))
		if err := os.WriteFile(file, []byte(strings.Join(all, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}
