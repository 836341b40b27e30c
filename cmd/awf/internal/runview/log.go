package runview

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/engine"
	"github.com/awf/awf/internal/text"
)

// Log holds the flags of awf logs.
type Log struct {
	// Follow goes on until the run ends.
	Follow bool
	// Agent, unless empty, selects the events of that agent, and shows them as its transcript.
	Agent string
	// Stage, unless empty, selects the events within the stage or the item of that path.
	Stage string
	JSON  bool
}

// Print prints the selected events of a run, oldest first.
func (l Log) Print(ctx context.Context, call *cli.Call, record *engine.Record) error {
	stages := newTree()
	var agent transcript
	matched := false
	err := record.Events(ctx, l.Follow, func(e engine.Event) error {
		at := stages.apply(e)
		if !l.inStage(e, at) || !l.ofAgent(e) {
			return nil
		}
		matched = true

		var line string
		switch {
		case l.JSON:
			return call.PrintJSON(e)
		case l.Agent != "":
			line = agent.describe(e)
		default:
			line = logLine(e, at)
		}
		if line == "" {
			return nil
		}
		_, err := fmt.Fprintln(call.Stdout, e.Time.Local().Format(time.DateTime), line)
		return err
	})
	if err == nil && !matched && l.Agent+l.Stage != "" {
		fmt.Fprintf(call.Stderr, "awf: warning: no event matches; awf runs %s lists the stages and agents\n",
			text.Escape(text.Quote(record.Name())))
	}
	return err
}

func (l Log) inStage(e engine.Event, at *node) bool {
	return l.Stage == "" || e.Stage == l.Stage || at.within(l.Stage) || at.within(strings.TrimRight(l.Stage, "/"))
}

func (l Log) ofAgent(e engine.Event) bool {
	if l.Agent == "" || e.Agent == l.Agent {
		return true
	}
	// A transcript also has the messages that the agent was sent.
	return !l.JSON && e.Message != nil && (e.Message.To == l.Agent || e.Message.From == l.Agent)
}

// logLine returns an event as the whole run's log shows it, or "" if it leaves the event out.
func logLine(e engine.Event, at *node) string {
	switch e.Type {
	case engine.EventAgentSaid, engine.EventAgentAction, engine.EventAgentOutput, engine.EventTranscriptCut:
		return "" // A transcript has these.
	case engine.EventAgentRemoved, engine.EventTaskStarting:
		return "" // These serve the clean-up. The call that starts a task has a line of its own.
	}
	line, _ := describeEvent(e)
	isCall := e.Type == engine.EventCallRunning || e.Type == engine.EventCallEnded
	if isCall && at.Path != "" {
		line = "[" + text.Escape(at.Path) + "] " + line
	}
	if line == "" {
		return " " // The workflow printed an empty line.
	}
	return line
}
