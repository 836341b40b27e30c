package harness

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/awf/awf/engine/internal/secrets"
	"github.com/awf/awf/internal/text"
)

// maxText is how many bytes of the agent's last message are kept.
const maxText = 4096

// Report is the result of a turn.
type Report struct {
	Session    string // to resume next; "" if there is none, or the one resumed is gone
	Text       string // the end of the agent's last message
	Failure    string // one printable line, or "" if the turn ended well
	Usage      Usage
	Cumulative bool // Usage counts the whole session, not this turn alone
}

// Usage is what the program says it spent. InputTokens includes CachedTokens.
type Usage struct {
	InputTokens  int64
	CachedTokens int64
	OutputTokens int64
	CostUSD      float64
}

// A parser reads one program's stdout.
type parser interface {
	feed(stdout []byte)
	finish() parsedTurn
}

// A parsedTurn is what the program's output says about a turn.
type parsedTurn struct {
	session    string // set only if it can be resumed
	text       string
	problem    string // an error that the program did not recover from
	ended      bool   // whether the program marked the end of the turn
	usage      Usage
	cumulative bool
}

// A Turn is one run of the program. It is not safe for concurrent use.
type Turn struct {
	Argv []string

	name    string
	resumed string
	parser  parser
	secrets *secrets.Set
}

// Write takes the program's stdout, in pieces of any size. It holds a bounded amount
// of it, and never fails.
func (t *Turn) Write(stdout []byte) (int, error) {
	t.parser.feed(stdout)
	return len(stdout), nil
}

// End reports on the turn, once the program has exited or been killed. stderrTail must have
// been masked before it was cut.
func (t *Turn) End(exitCode int, stderrTail string) Report {
	parsed := t.parser.finish()
	parsed.text = t.secrets.Mask(parsed.text)
	parsed.problem = t.secrets.Mask(parsed.problem)
	report := Report{
		Session:    cmp.Or(parsed.session, t.resumed),
		Text:       strings.TrimSpace(string(text.Tail([]byte(parsed.text), maxText, 0))),
		Usage:      parsed.usage,
		Cumulative: parsed.cumulative,
	}
	cause, detail := t.failure(parsed, exitCode, stderrTail)
	if cause == "" {
		return report
	}
	if cause == lostSession {
		report.Session = parsed.session
	}
	report.Failure = text.Escape(t.Argv[0]) + " " + cause
	if detail != "" {
		report.Failure += ": " + oneLine(detail)
	}
	return report
}

// failure says why the turn failed, or returns "" if it did not. It looks at both the exit code and
// the output, because the programs exit with 0 after some errors, and print nothing after others.
func (t *Turn) failure(parsed parsedTurn, exitCode int, stderr string) (cause, detail string) {
	switch {
	case parsed.problem != "":
		cause = "failed"
	case exitCode != 0:
		cause = fmt.Sprintf("exited with code %d", exitCode)
	case !parsed.ended:
		cause = "exited without finishing its turn"
	case t.resumed != "" && parsed.session != "" && parsed.session != t.resumed:
		return lostSession, "it started a new one in place of " + t.resumed
	default:
		return "", ""
	}
	detail = cmp.Or(parsed.problem, lastLines(stderr))

	// The exit codes and messages of an arbitrary program may mean anything.
	if t.name != "command" {
		cause = cmp.Or(knownCause(exitCode, detail), cause)
	}
	return cause, detail
}
