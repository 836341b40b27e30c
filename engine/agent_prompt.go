package engine

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/awf/awf/internal/text"
)

// prompt returns a turn's input, and marks the messages in it as shown. Every turn repeats
// how to answer, because harnesses do not reliably pass variables on, and agents give valid
// answers only with the whole schema in view. An agent that does not remember its earlier
// turns is also given its task again.
func (op *operation) prompt(launcher string, remembers bool, note string) string {
	var p strings.Builder
	wfa := text.Quote(launcher)
	if op.turns == 1 || !remembers {
		p.WriteString(op.task + "\n\n")
	}
	if note != "" {
		p.WriteString(note + "\n\n")
	}
	op.agent.run.state.update(func() {
		op.agent.writeMessages(&p, wfa)
		op.agent.writePeers(&p, wfa)
	})
	if op.messagesOnly {
		p.WriteString("This turn takes no result. Deal with the messages, and end it.\n")
	} else {
		op.writeHowToAnswer(&p, wfa)
	}
	op.agent.writeTools(&p, wfa)
	return p.String()
}

func (op *operation) writeHowToAnswer(p *strings.Builder, wfa string) {
	p.WriteString("## How to answer\n\n" +
		"You are one step of a workflow, and nobody reads what you print. " +
		"When you are done, give your\nresult by running this shell command, and then end your turn:\n\n")
	switch {
	case op.schema == nil:
		fmt.Fprintf(p, "%s result %s <<'EOF'\nyour answer, as text\nEOF\n\n", wfa, op.id)
	case op.agent.opts.Harness == "claude":
		// claude denies a here-document that holds a JSON object.
		fmt.Fprintf(p, "%s result %s <<< 'your answer, as JSON'\n\n", wfa, op.id)
	default:
		fmt.Fprintf(p, "%s result %s <<'EOF'\nyour answer, as JSON\nEOF\n\n", wfa, op.id)
	}
	if op.schema != nil {
		p.WriteString("It must fit this JSON Schema. If it is refused, correct it and run the command again.\n\n")
		fmt.Fprintf(p, "%s\n\n", op.schema)
	}
	p.WriteString("If you must wait for something slow, run this and end your turn; you will be resumed:\n\n")
	fmt.Fprintf(p, "%s waiting %s --reason 'what for' --timeout 2m\n", wfa, op.id)
}

func (a *Agent) writeTools(p *strings.Builder, wfa string) {
	tools := a.opts.Tools
	if len(tools) > 0 {
		p.WriteString("\n## Tools\n\n" +
			"Run one at a time, with its input on stdin. If your shell gives up on a slow one, run it\n" +
			"again with the same input: that waits for the first call.\n")
	}
	for _, name := range slices.Sorted(maps.Keys(tools)) {
		tool := tools[name]
		fmt.Fprintf(p, "\n%s tool %s\n  %s\n", wfa, name, tool.description)
		if tool.input != nil {
			fmt.Fprintf(p, "  Input: %s\n", tool.input)
		}
		if tool.timeout > 0 {
			fmt.Fprintf(p, "  It may take up to %v.\n", tool.timeout)
		}
	}
}
