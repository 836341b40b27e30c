// Package runview shows runs to the user of the command line.
package runview

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/awf/awf/engine"
	"github.com/awf/awf/internal/text"
)

// Describe returns an event as text that is safe to print, and whether it is worth
// showing while the run goes on.
func Describe(e engine.Event) (line string, notable bool) {
	if notable = true; e.Agent != "" || e.Message != nil {
		e.Text = text.Strip(e.Text)
	}
	switch e.Type {
	case engine.EventLog:
		line = e.Text
	case engine.EventAttemptStarted:
		if line = "run " + e.Name; e.Attempt > 1 {
			line += fmt.Sprint(", attempt ", e.Attempt)
		}
	case engine.EventAttemptEnded:
		line, notable = join("run "+e.Outcome, e.Text)+usage(e.Usage), e.Usage.Turns > 0 && e.Text == ""
	case engine.EventStageStarted, engine.EventStageSaved, engine.EventStageReused, engine.EventStageFailed:
		line = "stage " + e.Stage + ": " + strings.TrimPrefix(string(e.Type), "stage-")
	case engine.EventItemSaved, engine.EventItemFailed:
		line = join(fmt.Sprintf("stage %s: %.80s %s", e.Stage, e.Name, strings.TrimPrefix(string(e.Type), "item-")), e.Text)
	case engine.EventStagesForgotten:
		line = "to be redone: " + strings.Join(e.Stages, ", ")
	case engine.EventOperationStarted:
		line = e.Agent + ": working on: " + text.Label(e.Text)
	case engine.EventOperationEnded:
		line = join(e.Agent+": "+e.Outcome+usage(e.Usage), e.Text)
	case engine.EventMessage:
		m := cmp.Or(e.Message, new(engine.Message))
		if line = m.From + " -> " + m.To; m.Question {
			line = m.From + " asks " + m.To
		}
		line, notable = fmt.Sprintf("[%s] %s: %s", m.ID, line, text.Strip(m.Text)), m.ReplyTo == ""
	case engine.EventQuestionEnded:
		if line = "[" + e.ID + "] " + e.Outcome; e.Name != "" {
			line += " (" + e.Name + "): " + text.Strip(e.Text)
		}
	case engine.EventWaiting:
		line = e.Agent + ": waiting for " + e.Text
	case engine.EventToolCalled:
		line = e.Agent + ": calls " + e.Name
	default:
		what := strings.Join(strings.Fields(fmt.Sprint(e.Type, " ", e.Name, " ", e.Outcome)), " ")
		line, notable = join(join(e.Agent, what), cmp.Or(e.Text, string(e.Value))), false
	}
	return strings.TrimSuffix(text.EscapeLines(line), "\n"), notable
}

func join(a, b string) string {
	if a == "" || b == "" {
		return a + b
	}
	return a + ": " + b
}

// usage spells what agents have used, in brackets, or nothing if they have not run.
func usage(u engine.Usage) string {
	if u.Turns == 0 {
		return ""
	}
	s := fmt.Sprintf("turns: %d, %v", u.Turns, time.Duration(u.Seconds*float64(time.Second)).Round(100*time.Millisecond))
	if u.InputTokens+u.OutputTokens > 0 {
		s += fmt.Sprintf(", tokens: %d in, %d out", u.InputTokens, u.OutputTokens)
	}
	if u.CostUSD > 0 {
		s += fmt.Sprintf(", $%.2f", u.CostUSD)
	}
	return " (" + s + ")"
}
