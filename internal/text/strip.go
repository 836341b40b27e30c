package text

import (
	"regexp"
	"strings"
	"sync"
	"unicode"
)

var escapeSequence = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:\x1b\[|\x{9b})[0-?]*[ -/]*[@-~]|\x1b[\]PX^_][^\x07\x1b]*(?:\x07|\x1b\\)|\x1b[ -/]*[0-~]`)
})

// WithoutSequences removes a terminal's escape sequences.
func WithoutSequences(s string) string { return escapeSequence().ReplaceAllString(s, "") }

// Strip removes escape sequences and control characters from prose, and indents its
// further lines, so that none can pass for a line of the program's own.
func Strip(s string) string {
	s = strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			return -1
		}
		return r
	}, WithoutSequences(s))
	return strings.ReplaceAll(strings.TrimRight(s, "\n"), "\n", "\n  | ")
}
