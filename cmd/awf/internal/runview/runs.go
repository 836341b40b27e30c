package runview

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/awf/awf/engine"
	"github.com/awf/awf/internal/text"
)

// Summary is a run as --json prints it.
type Summary struct {
	Workflow string          `json:"workflow"`
	ID       string          `json:"id"`
	Path     string          `json:"path"`
	Target   string          `json:"target"`
	Args     []string        `json:"args"`
	State    engine.Ending   `json:"state"`
	Attempts int             `json:"attempts"`
	Stages   []string        `json:"stages"`
	Value    json.RawMessage `json:"value"`
	Error    string          `json:"error,omitempty"`
	Usage    engine.Usage    `json:"usage"`
	Created  time.Time       `json:"created"`
	Updated  time.Time       `json:"updated"`
}

// Summarize reads a run. One that cannot be read has the state "unreadable".
func Summarize(r *engine.Record) Summary {
	status, err := r.Status()
	if err != nil {
		status.Ending, status.Reason = "unreadable", err.Error()
	}
	return Summary{
		r.Workflow, r.ID, r.Path, r.Target, r.Args, status.Ending, status.Attempts, append([]string{}, status.Stages...),
		status.Value, status.Reason, status.Usage, r.Created, status.Updated,
	}
}

// PrintTable lists runs for a person.
func PrintTable(w io.Writer, runs []Summary) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "RUN\tSTATE\tTARGET\tSTAGES\tATTEMPTS\tCREATED\tUPDATED")
	for _, s := range runs {
		fmt.Fprintf(table, "%s\t%s\t%s\t%d\t%d\t%s\t%s\n", text.Escape(s.Workflow+"/"+s.ID), text.Escape(string(s.State)), text.Escape(s.Target),
			len(s.Stages), s.Attempts, text.When(s.Created), text.When(s.Updated))
	}
	return table.Flush()
}

// Print describes one run for a person.
func (s Summary) Print(w io.Writer) {
	for _, row := range [][2]string{
		{"run", s.Workflow + "/" + s.ID}, {"state", join(string(s.State), s.Error)}, {"target", s.Target}, {"arguments", text.Quote(s.Args...)},
		{"attempts", fmt.Sprint(s.Attempts, usage(s.Usage))}, {"saved", strings.Join(s.Stages, ", ")}, {"value", string(s.Value)}, {"path", s.Path},
	} {
		fmt.Fprintf(w, "%-10s %s\n", row[0], text.Escape(cmp.Or(row[1], "-")))
	}
}
