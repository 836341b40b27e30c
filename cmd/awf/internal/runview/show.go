package runview

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/engine"
	"github.com/awf/awf/internal/text"
)

// treeRow lays out the tree. Names come last, so that a long one does not push the rest off the screen.
const treeRow = "%-11s  %7s  %s\n"

// details is a run as awf runs RUN shows it.
type details struct {
	Summary
	// Tree lists each stage and item before those within it.
	Tree   []nodeSummary   `json:"tree"`
	Agents []*agentSummary `json:"agents"`

	outermost []*node
}

func readDetails(record *engine.Record) details {
	summary := Summarize(record)
	stages, agents := newTree(), agentSummaries{}
	// The summary reports a damaged log, and what comes before the damage is still shown.
	_ = record.Events(context.Background(), false, func(e engine.Event) error {
		stages.apply(e)
		agents.apply(e)
		return nil
	})
	if summary.State == engine.Running {
		stages.root.stopClocks(stateRunning, time.Now())
	} else {
		stages.root.stopClocks(stateInterrupted, stages.latest)
	}

	d := details{Summary: summary, Tree: []nodeSummary{}, Agents: agents.sorted(), outermost: stages.root.children}
	for _, stage := range d.outermost {
		stage.walk(func(n *node) { d.Tree = append(d.Tree, n.nodeSummary) })
	}
	return d
}

// Show describes the one run that name identifies.
func Show(call *cli.Call, root, name string, asJSON bool) error {
	record, err := engine.FindRecord(root, name)
	if err != nil {
		return err
	}
	d := readDetails(record)
	if asJSON {
		return call.PrintJSON(d)
	}

	var width int
	if file, ok := call.Stdout.(*os.File); ok {
		width, _, _ = term.GetSize(int(file.Fd())) // It is zero unless this is a terminal.
	}
	var page strings.Builder
	d.print(&page, width)
	_, err = io.WriteString(call.Stdout, page.String())
	return err
}

func (d details) print(w io.Writer, width int) {
	row := func(label, value string) {
		fmt.Fprintf(w, "%-10s %s\n", label, text.Escape(cmp.Or(value, "-")))
	}
	row("run", d.Workflow+"/"+d.ID)
	state := string(d.State)
	if d.Error != nil {
		state = join(state, *d.Error)
	}
	row("state", state)
	if d.On != "" {
		row("on", d.On)
	}
	row("target", d.Target)
	row("arguments", text.Quote(d.Args...))
	row("attempts", fmt.Sprint(d.Attempts, usage(d.Usage)))
	var saved []string
	for _, stage := range d.outermost {
		if stage.State == stateSaved {
			saved = append(saved, stage.Name)
		}
	}
	row("saved", strings.Join(saved, ", "))
	row("value", string(d.Value))
	row("path", d.Path)

	if len(d.Tree) > 0 {
		fmt.Fprintf(w, "\n"+treeRow, "STATE", "TIME", "STAGE")
		printNodes(w, d.outermost, "", width)
	}
	if len(d.Agents) > 0 {
		fmt.Fprintln(w)
		printAgents(w, d.Agents, width)
	}
}

// printNodes prints a row for each node, with its error and its children below it.
func printNodes(w io.Writer, nodes []*node, margin string, width int) {
	for _, n := range nodes {
		took := "-"
		if n.Seconds != nil {
			took = duration(*n.Seconds)
		}
		name := text.Escape(n.Name)
		if n.Items > 0 && n.State != stateSaved {
			name += fmt.Sprintf(" (%d of %d done)", n.savedItems(), n.Items)
		}
		fmt.Fprintf(w, treeRow, n.State, took, margin+name)

		if n.Error != nil && !n.inheritsError() {
			prefix := strings.TrimSuffix(fmt.Sprintf(treeRow, "", "", margin+"  ! "), "\n")
			for _, line := range wrap(text.EscapeLines(*n.Error), width-len(prefix)) {
				fmt.Fprintln(w, prefix+line)
			}
		}
		printNodes(w, n.children, margin+"  ", width)
	}
}

// inheritsError reports whether the error of n, which must have one, only repeats a child's.
func (n *node) inheritsError() bool {
	return slices.ContainsFunc(n.children, func(child *node) bool {
		return child.Error != nil && strings.HasSuffix(*n.Error, *child.Error)
	})
}

func (n *node) savedItems() int {
	saved := 0
	for _, item := range n.items {
		if item.State == stateSaved {
			saved++
		}
	}
	return saved
}
