package harness

import (
	"regexp"
	"strings"

	"github.com/awf/awf/internal/text"
)

const (
	// maxDetail is how many bytes of a program's own message a failure quotes.
	maxDetail = 400

	usageLimit  = "has reached a usage limit"
	lostSession = "has lost the session"
)

// knownCauses pairs awf's words for a failure with a pattern for the programs' own words.
// The first that matches counts. The patterns are compiled only after a failure, to keep start-up short.
var knownCauses = []struct {
	cause   string
	pattern string
}{
	{
		// A server that slows everyone down and a full disk are none of the causes below.
		cause:   "",
		pattern: `(?i)not your usage limit|dis[ck] quota`,
	},
	{
		// These messages may go on to suggest /login, for another account.
		cause: usageLimit,
		pattern: `(?i)(usage|weekly|daily|monthly|session|hour|spend)[ _]limit|` +
			`(hit|reached) your ([\w'’-]+(\.\d+)? )*limit|out of (extra )?usage`,
	},
	{
		cause:   "found the model's server overloaded",
		pattern: `(?i)\b529\b|overloaded|at capacity`,
	},
	{
		cause: "is not logged in",
		pattern: `(?i)\b401\b|unauthorized|not logged in|/login|` +
			`(invalid|incorrect|missing|no) (x-)?api[ _-]key|` +
			`authentication[_ ](error|failed)|missing environment variable`,
	},
	{
		cause:   usageLimit,
		pattern: `(?i)\b429\b|rate[ _]limit|quota|credit balance`,
	},
	{
		cause:   lostSession,
		pattern: `(?i)no (conversation|session|rollout) found|session found in different project`,
	},
	{
		cause:   `refuses access="full" to root`,
		pattern: `cannot be used with root`,
	},
}

// sourcePosition matches a place in a stack trace, whose numbers could pass for HTTP statuses.
const sourcePosition = `\.[a-z]+(:\d+)+|(:\d+){2}`

// knownCause names the failures that each program words in its own way, or returns "".
func knownCause(exitCode int, detail string) string {
	// A shell exits with this code when it cannot find a program, and so does env in a "#!" line.
	const notFound = 127
	if exitCode == notFound {
		return "is not installed, or lacks its interpreter"
	}
	detail = regexp.MustCompile(sourcePosition).ReplaceAllString(detail, "")
	for _, known := range knownCauses {
		if regexp.MustCompile(known.pattern).MatchString(detail) {
			return known.cause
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
