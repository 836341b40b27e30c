// Package runview shows runs to the user of the command line.
package runview

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/awf/awf/engine"
	"github.com/awf/awf/internal/itempath"
	"github.com/awf/awf/internal/text"
)

// describeEvent returns an event as text that is safe to print, and whether it is worth
// showing while the run goes on.
func describeEvent(e engine.Event) (line string, notable bool) {
	notable = true
	if e.Agent != "" || e.Message != nil {
		e.Text = text.Strip(e.Text)
	}
	switch e.Type {
	case engine.EventLog:
		line = e.Text
	case engine.EventAttemptStarted:
		line = "run " + e.Name
		if e.Attempt > 1 {
			line += fmt.Sprint(", attempt ", e.Attempt)
		}
	case engine.EventAttemptEnded:
		line = join("run "+e.Outcome, e.Text) + usage(e.Usage)
		notable = e.Usage.Turns > 0 && e.Text == ""
	case engine.EventStageStarted, engine.EventStageSaved, engine.EventStageReused, engine.EventStageFailed:
		line = "stage " + e.Stage + ": " + change(e)
	case engine.EventItemStarted:
		line = fmt.Sprintf("stage %s: %.80s started", e.Stage, e.Name)
		notable = false
	case engine.EventCallRunning, engine.EventCallEnded:
		line = describeCall(e)
		notable = false
	case engine.EventItemSaved, engine.EventItemFailed:
		line = join(fmt.Sprintf("stage %s: %.80s %s", e.Stage, e.Name, change(e)), e.Text)
	case engine.EventStagesForgotten:
		line = "to be redone: " + strings.Join(e.Stages, ", ")
	case engine.EventItemsForgotten:
		line = "stage " + e.Stage + ": items that cannot be matched with their saved values are redone"
		if e.Outcome == "redo" && len(e.Names) == 1 {
			line = "to be redone: " + itempath.Join(e.Stage, e.Names[0])
		}
	case engine.EventWorkerStarted, engine.EventWorkerEnded, engine.EventAgentPlaced, engine.EventTasksStopped:
		line = describeUpkeep(e)
		notable = false
	case engine.EventOperationStarted:
		line = e.Agent + ": working on: " + text.Label(e.Text)
	case engine.EventOperationEnded:
		line = join(e.Agent+": "+e.Outcome+usage(e.Usage), e.Text)
	case engine.EventMessage:
		m := cmp.Or(e.Message, new(engine.Message))
		line = m.From + " -> " + m.To
		if m.Question {
			line = m.From + " asks " + m.To
		}
		line = fmt.Sprintf("[%s] %s: %s", m.ID, line, text.Strip(m.Text))
		notable = m.ReplyTo == ""
	case engine.EventQuestionEnded:
		line = "[" + e.ID + "] " + e.Outcome
		if e.Name != "" {
			line += " (" + e.Name + "): " + text.Strip(e.Text)
		}
	case engine.EventWaiting:
		line = e.Agent + ": waiting for " + e.Text
	case engine.EventToolCalled:
		line = e.Agent + ": calls " + e.Name
	default:
		what := strings.Join(strings.Fields(fmt.Sprint(e.Type, " ", e.Name, " ", e.Outcome)), " ")
		line = join(join(e.Agent, what), cmp.Or(e.Text, string(e.Value)))
		notable = false
	}
	return strings.TrimSuffix(text.EscapeLines(line), "\n"), notable
}

// change says in a word what an event tells of its stage or item, as the tree would.
func change(e engine.Event) string {
	if e.Outcome == stateInterrupted {
		return stateInterrupted
	}
	_, word, _ := strings.Cut(string(e.Type), "-")
	return word
}

// targetOf returns the target on which an event has happened, or "".
func targetOf(e engine.Event) string {
	return cmp.Or(e.Destination, new(engine.Destination)).Target
}

// describeUpkeep spells an event that tells what the run has set up on a machine, or cleared away there.
func describeUpkeep(e engine.Event) string {
	switch e.Type {
	case engine.EventWorkerStarted:
		return targetOf(e) + ": connected"
	case engine.EventWorkerEnded:
		return targetOf(e) + ": nothing of an earlier connection is left running"
	case engine.EventTasksStopped:
		return targetOf(e) + ": none of the run's tasks without a key is left running"
	default:
		return e.Agent + ": runs on " + targetOf(e)
	}
}

// callSubject says where a call is made, and what it is.
func callSubject(e engine.Event) string {
	return join(targetOf(e), e.Name+" "+oneLine(e.Text))
}

// describeCall spells an event of a call, not escaped.
func describeCall(e engine.Event) string {
	if e.Type == engine.EventCallRunning {
		return callSubject(e) + " (running)"
	}
	var detail string
	_ = json.Unmarshal(e.Value, &detail) // Most calls have none.
	return fmt.Sprintf("%s (%s, %s)", callSubject(e), duration(e.Seconds), join(e.Outcome, oneLine(detail)))
}

// join puts a colon between a and b, unless either is empty.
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
	elapsed := time.Duration(u.Seconds * float64(time.Second)).Round(100 * time.Millisecond)
	s := fmt.Sprintf("turns: %d, %v", u.Turns, elapsed)
	if u.InputTokens+u.OutputTokens > 0 {
		s += fmt.Sprintf(", tokens: %d in, %d out", u.InputTokens, u.OutputTokens)
	}
	if u.CostUSD > 0 {
		s += fmt.Sprintf(", $%.2f", u.CostUSD)
	}
	return " (" + s + ")"
}
