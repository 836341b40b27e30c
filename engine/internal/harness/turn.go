package harness

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/awf/awf/internal/text"
)

const maxText = 4096

// Report is what a turn came to.
type Report struct {
	Session    string // to resume next; "" if there is none, or the one resumed is gone
	Text       string // the end of the agent's last words
	Failure    string // one printable line, or "" if the turn ended well
	Usage      Usage
	Cumulative bool // Usage counts the whole session, not this turn alone
}

// Usage is what the program says it spent. InputTokens includes CachedTokens.
type Usage struct {
	InputTokens, CachedTokens, OutputTokens int64
	CostUSD                                 float64
}

// A dialect reads one program's stdout.
type dialect interface {
	feed(stdout []byte)
	finish() account
}

// An account is the program's own story of a turn.
type account struct {
	session    string // set only if it can be resumed
	text       string
	problem    string // an error that the program did not recover from
	ended      bool   // it marked the end of the turn
	usage      Usage
	cumulative bool
}

// A Turn is one run of the program. It is not safe for concurrent use.
type Turn struct {
	Argv []string

	name    string
	resumed string
	dialect dialect
}

// Write takes the program's stdout, in pieces of any size. It holds a bounded amount
// of it, and never fails.
func (t *Turn) Write(stdout []byte) (int, error) {
	t.dialect.feed(stdout)
	return len(stdout), nil
}

// End reports on the turn, once the program has exited or been killed.
func (t *Turn) End(exitCode int, stderrTail string) Report {
	a := t.dialect.finish()
	report := Report{
		Session:    cmp.Or(a.session, t.resumed),
		Text:       strings.TrimSpace(string(text.Tail([]byte(a.text), maxText, 0))),
		Usage:      a.usage,
		Cumulative: a.cumulative,
	}
	cause, detail := t.failure(a, exitCode, stderrTail)
	if cause == "" {
		return report
	}
	if cause == lostSession {
		report.Session = a.session
	}
	report.Failure = text.Escape(t.Argv[0]) + " " + cause
	if detail != "" {
		report.Failure += ": " + oneLine(detail)
	}
	return report
}

// failure trusts neither the exit code nor the output alone: the programs exit 0
// after some errors, and print nothing after others.
func (t *Turn) failure(a account, exitCode int, stderr string) (cause, detail string) {
	switch {
	case a.problem != "":
		cause = "failed"
	case exitCode != 0:
		cause = fmt.Sprintf("exited with code %d", exitCode)
	case !a.ended:
		cause = "exited without finishing its turn"
	case t.resumed != "" && a.session != "" && a.session != t.resumed:
		return lostSession, "it started a new one in place of " + t.resumed
	default:
		return "", ""
	}
	detail = cmp.Or(a.problem, lastLines(stderr))
	if t.name != "command" { // whose codes and words may mean anything
		cause = cmp.Or(plainCause(exitCode, detail), cause)
	}
	return cause, detail
}
