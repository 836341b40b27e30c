package harness

import (
	"regexp"
	"strings"

	"github.com/awf/awf/internal/text"
)

const (
	maxDetail   = 400
	lostSession = "has lost the session"
)

var causes = []struct {
	plain string
	signs string // compiled only after a failure, to keep start-up short
}{
	{"is not logged in", `(?i)\b401\b|unauthorized|not logged in|/login|(invalid|incorrect|missing|no) (x-)?api[ _-]key|authentication[_ ](error|failed)|missing environment variable`},
	{"has reached a usage limit", `(?i)\b429\b|(rate|usage)[ _]limit|quota|credit balance`},
	{lostSession, `(?i)no (conversation|session|rollout) found|session found in different project`},
	{`refuses access="full" to root`, `cannot be used with root`},
}

// plainCause names the failures that each program words in its own way, or returns "".
func plainCause(exitCode int, detail string) string {
	if exitCode == 127 { // from a shell, or from the env of a "#!" line
		return "is not installed, or lacks its interpreter"
	}
	for _, c := range causes {
		if regexp.MustCompile(c.signs).MatchString(detail) {
			return c.plain
		}
	}
	return ""
}

func lastLines(stderr string) string {
	return string(text.Tail([]byte(strings.TrimSpace(stderr)), maxDetail, 8))
}

// oneLine makes a program's message short and safe to print.
func oneLine(message string) string {
	line := strings.Join(strings.Fields(message), " ")
	if len(line) > maxDetail {
		line = string(text.Head([]byte(line), maxDetail, 0)) + "…"
	}
	return text.Escape(line)
}
