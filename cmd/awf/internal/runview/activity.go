package runview

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/awf/awf/engine"
	"github.com/awf/awf/internal/text"
)

// activity is what an attempt has under way.
type activity struct {
	stages *tree
	since  time.Time // when the attempt started, or an outermost stage last started or ended
	agents map[string]*busyAgent
	asking map[string]*node // where the workflow asked each open question, by its id
}

type busyAgent struct {
	at     *node
	action string
}

func newActivity() *activity {
	return &activity{stages: newTree(), since: time.Now(), agents: map[string]*busyAgent{}, asking: map[string]*node{}}
}

func (a *activity) apply(e engine.Event) {
	at := a.stages.apply(e)
	switch e.Type {
	case engine.EventAttemptStarted:
		clear(a.agents)
		a.since = e.Time
		a.stages.root.action = ""
	case engine.EventStageStarted, engine.EventStageSaved, engine.EventStageFailed:
		if at.parent == a.stages.root {
			a.since = e.Time
			a.stages.root.action = ""
		}
	case engine.EventCallRunning:
		at.action = callSubject(e)
	case engine.EventCallEnded:
		at.action = describeCall(e)
	case engine.EventMessage:
		if m := e.Message; m != nil && m.Question && a.agents[m.From] == nil {
			at.action = "asks " + m.To
			a.asking[m.ID] = at
		}
	case engine.EventQuestionEnded:
		if asker := a.asking[e.ID]; asker != nil {
			asker.action = ""
			delete(a.asking, e.ID)
		}
	case engine.EventOperationStarted:
		a.agents[e.Agent] = &busyAgent{at: at, action: "starting"}
	case engine.EventOperationEnded:
		delete(a.agents, e.Agent)
	}

	if agent, action := a.agents[e.Agent], agentAction(e); agent != nil && action != "" {
		agent.action = action
	}
}

// agentAction says what an event shows its agent to be doing, or returns "".
func agentAction(e engine.Event) string {
	switch e.Type {
	case engine.EventTurnStarted, engine.EventToolEnded:
		return "working"
	case engine.EventToolCalled:
		return "in " + e.Name
	case engine.EventAgentSaid:
		return oneLine(text.WithoutSequences(e.Text))
	case engine.EventAgentAction:
		return join(e.Name, oneLine(text.WithoutSequences(e.Text)))
	case engine.EventTranscriptCut:
		return "working, past the transcript's cap"
	case engine.EventTurnEnded:
		return "waiting"
	default:
		return ""
	}
}

// lines returns a heading and a line for each item and agent under way, not escaped. It
// returns at most limit lines, or 2 if limit is less.
func (a *activity) lines(now time.Time, limit int) []string {
	agents := map[*node][]string{}
	for _, key := range slices.Sorted(maps.Keys(a.agents)) {
		agent := a.agents[key]
		at := agent.at
		for at.parent != nil && at.State != stateRunning {
			at = at.parent
		}
		agents[at] = append(agents[at], key+": "+agent.action)
	}
	lines := nodeLines(a.stages.root, a.since, agents, now)

	limit = max(limit, 2)
	if len(lines) <= limit {
		return lines
	}
	return append(lines[:limit-1], fmt.Sprintf("  and %d more", len(lines)-limit+1))
}

// nodeLines returns the line of n and, indented, those of all that is under way within it.
// A stage that is the only thing running in its parent shares the parent's line.
func nodeLines(n *node, since time.Time, agents map[*node][]string, now time.Time) []string {
	var names []string
	if n.parent != nil {
		names = append(names, n.Name)
	}
	below := slices.Clone(agents[n])
	running := n.childrenIn(stateRunning)
	for len(running) == 1 && running[0].Kind == kindStage {
		n = running[0]
		names = append(names, n.Name)
		below = append(below, agents[n]...)
		running = n.childrenIn(stateRunning)
	}

	line := fmt.Sprintf("[%v] %s", now.Sub(since).Truncate(time.Second), strings.Join(names, "/"))
	if n.Items > 0 {
		line += fmt.Sprintf(" | %d done, of %d", n.savedItems(), n.Items)
	}
	if n.action != "" {
		line += " | " + n.action
	}
	for _, child := range running {
		started := child.since
		if started.IsZero() {
			started = since
		}
		below = append(below, nodeLines(child, started, agents, now)...)
	}

	lines := []string{line}
	for _, inner := range below {
		lines = append(lines, "  "+inner)
	}
	return lines
}
