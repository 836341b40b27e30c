package text

import (
	"regexp"
	"strings"
	"sync"
)

var escapeSequence = sync.OnceValue(func() *regexp.Regexp {
	const (
		controlSequence = `(?:\x1b\[|\x{9b})[0-?]*[ -/]*[@-~]`
		controlString   = `\x1b[\]PX^_][^\x07\x1b]*(?:\x07|\x1b\\)`
		otherEscape     = `\x1b[ -/]*[0-~]`
	)
	return regexp.MustCompile(controlSequence + "|" + controlString + "|" + otherEscape)
})

// WithoutSequences removes a terminal's escape sequences.
func WithoutSequences(s string) string { return escapeSequence().ReplaceAllString(s, "") }

// Strip removes escape sequences and control characters from prose, and indents its
// further lines, so that none can pass for a line of the program's own.
func Strip(s string) string {
	s = strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && isUnsafe(r) {
			return -1
		}
		return r
	}, WithoutSequences(s))
	return strings.ReplaceAll(strings.TrimRight(s, "\n"), "\n", "\n  | ")
}
