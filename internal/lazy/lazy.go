// Package lazy puts off work that every start of the program would otherwise pay for.
package lazy

import (
	"regexp"
	"sync"
)

// Regexp returns a function that compiles pattern on its first call, and panics if that fails.
func Regexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
