package runview

import (
	"cmp"
	"strings"

	"github.com/awf/awf/engine"
	"github.com/awf/awf/internal/text"
)

// continuation starts each further line of an event, so that none can pass for a line of awf's own.
const continuation = "  | "

// A transcript shows one agent's events, in one form for every harness.
type transcript struct {
	said string // the last thing that the agent said in this turn
}

// describe returns an event as text that is safe to print, or "" if it adds nothing.
func (t *transcript) describe(e engine.Event) string {
	switch e.Type {
	case engine.EventAgentPlaced, engine.EventAgentRemoved:
		return ""
	case engine.EventOperationStarted:
		return block(e, "prompt", e.Text)
	case engine.EventTurnStarted:
		t.said = ""
		return block(e, "turn started", "")
	case engine.EventSessionStarted:
		return block(e, "session "+e.Name, "")
	case engine.EventAgentSaid:
		t.said = strings.TrimSpace(e.Text)
		return block(e, "says", e.Text)
	case engine.EventAgentAction:
		return block(e, "uses "+e.Name, e.Text)
	case engine.EventAgentOutput:
		if e.Outcome == string(engine.OutcomeFailed) {
			return block(e, "gets an error", e.Text)
		}
		return block(e, "gets", cmp.Or(e.Text, "(nothing)"))
	case engine.EventTranscriptCut:
		return block(e, "transcript cut", e.Text)
	case engine.EventTurnEnded:
		if strings.TrimSpace(e.Text) == t.said {
			e.Text = ""
		}
		return block(e, "turn ended"+usage(e.Usage), e.Text)
	default:
		line, _ := describeEvent(e)
		return line
	}
}

// block puts a text after the agent's key and a heading or, if it has several lines, below it.
func block(e engine.Event, heading, body string) string {
	heading = text.Escape(join(e.Agent, heading))
	body = strings.Trim(text.EscapeLines(text.WithoutSequences(body)), "\n")
	if strings.Contains(body, "\n") {
		return strings.ReplaceAll(heading+":\n"+body, "\n", "\n"+continuation)
	}
	return join(heading, body)
}
