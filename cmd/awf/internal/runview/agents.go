package runview

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"unicode/utf8"

	"github.com/awf/awf/engine"
	"github.com/awf/awf/internal/text"
)

// agentSummary is what an agent has done in all attempts.
type agentSummary struct {
	Key    string `json:"key"`
	Target string `json:"target"`
	// Session is the id of its latest harness session, or nil.
	Session *string      `json:"session"`
	Usage   engine.Usage `json:"usage"`

	announced bool // whether Session is from an [engine.EventSessionStarted]
}

// agentSummaries holds the agents that have been given work, by key.
type agentSummaries map[string]*agentSummary

func (all agentSummaries) apply(e engine.Event) {
	// An older awf logged sessions only when it saved a stage.
	for key, session := range e.Sessions {
		if a := all[key]; a != nil && !a.announced && session.ID != "" {
			a.Session = &session.ID
		}
	}

	switch e.Type {
	case engine.EventOperationStarted:
		all.get(e.Agent)
	case engine.EventAgentPlaced:
		all.get(e.Agent).Target = targetOf(e)
	case engine.EventSessionStarted:
		a := all.get(e.Agent)
		a.Session = &e.Name
		a.announced = true
	case engine.EventTurnEnded:
		sum := &all.get(e.Agent).Usage
		sum.Turns += e.Usage.Turns
		sum.Seconds += e.Usage.Seconds
		sum.InputTokens += e.Usage.InputTokens
		sum.CachedTokens += e.Usage.CachedTokens
		sum.OutputTokens += e.Usage.OutputTokens
		sum.CostUSD += e.Usage.CostUSD
	}
}

func (all agentSummaries) get(key string) *agentSummary {
	if all[key] == nil {
		all[key] = &agentSummary{Key: key}
	}
	return all[key]
}

// sorted returns the agents in the order of their keys. It is never nil.
func (all agentSummaries) sorted() []*agentSummary {
	agents := make([]*agentSummary, 0, len(all))
	for _, key := range slices.Sorted(maps.Keys(all)) {
		agents = append(agents, all[key])
	}
	return agents
}

// printAgents prints a table. If it is wider than width, unless that is zero, each session goes below its row.
func printAgents(w io.Writer, agents []*agentSummary, width int) {
	var aligned strings.Builder
	table := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "AGENT\tHOST\tTURNS\tTIME\tIN\tOUT\tCOST\t")
	sessions := []string{"SESSION"}
	for _, a := range agents {
		u := a.Usage
		fmt.Fprintf(table, "%s\t%s\t%d\t%s\t%s\t%s\t%s\t\n", text.Escape(a.Key), text.Escape(cmp.Or(a.Target, "-")),
			u.Turns, duration(u.Seconds), count(u.InputTokens), count(u.OutputTokens), dollars(u.CostUSD))
		sessions = append(sessions, text.Escape(*cmp.Or(a.Session, new("-"))))
	}
	_ = table.Flush() // A strings.Builder takes every write.

	rows := strings.Split(aligned.String(), "\n")
	fits := width == 0 || !slices.ContainsFunc(sessions, func(session string) bool {
		return utf8.RuneCountInString(rows[0]+session) > width
	})
	for i, session := range sessions {
		if fits {
			fmt.Fprintln(w, rows[i]+session)
			continue
		}
		fmt.Fprintln(w, strings.TrimRight(rows[i], " "))
		if i > 0 && agents[i-1].Session != nil {
			fmt.Fprintln(w, "  session", session)
		}
	}
}
