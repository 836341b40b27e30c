package runview

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/awf/awf/cmd/awf/internal/cli"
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
	Error    *string         `json:"error"`
	Usage    engine.Usage    `json:"usage"`
	Created  time.Time       `json:"created"`
	Updated  time.Time       `json:"updated"`
}

// Summarize reads a run. One that cannot be read has the state "unreadable".
func Summarize(r *engine.Record) Summary {
	status, err := r.Status()
	if err != nil {
		status.Ending = "unreadable"
		status.Reason = err.Error()
	}
	var reason *string
	if status.Reason != "" {
		reason = &status.Reason
	}
	return Summary{
		Workflow: r.Workflow,
		ID:       r.ID,
		Path:     r.Path,
		Target:   r.Target,
		Args:     r.Args,
		State:    status.Ending,
		Attempts: status.Attempts,
		Stages:   append([]string{}, status.Stages...), // JSON shows none as [], not null.
		Value:    status.Value,
		Error:    reason,
		Usage:    status.Usage,
		Created:  r.Created,
		Updated:  status.Updated,
	}
}

// List prints a summary of every run under root.
func List(call *cli.Call, root string, asJSON bool) error {
	records, err := engine.Records(root)
	if err != nil {
		return err
	}
	if !asJSON {
		return printTable(call.Stdout, records)
	}
	for _, record := range records {
		if err := call.PrintJSON(Summarize(record)); err != nil {
			return err
		}
	}
	return nil
}

func printTable(w io.Writer, records []*engine.Record) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "RUN\tSTATE\tTARGET\tSTAGES\tATTEMPTS\tCREATED\tUPDATED")
	for _, record := range records {
		s := Summarize(record)
		fmt.Fprintf(table, "%s\t%s\t%s\t%d\t%d\t%s\t%s\n",
			text.Escape(s.Workflow+"/"+s.ID), text.Escape(string(s.State)), text.Escape(s.Target),
			len(s.Stages), s.Attempts, text.When(s.Created), text.When(s.Updated))
	}
	return table.Flush()
}

// Show describes the one run that name identifies.
func Show(call *cli.Call, root, name string, asJSON bool) error {
	record, err := engine.FindRecord(root, name)
	if err != nil {
		return err
	}
	s := Summarize(record)
	if asJSON {
		return call.PrintJSON(s)
	}

	row := func(label, value string) {
		fmt.Fprintf(call.Stdout, "%-10s %s\n", label, text.Escape(cmp.Or(value, "-")))
	}
	row("run", s.Workflow+"/"+s.ID)
	state := string(s.State)
	if s.Error != nil {
		state = join(state, *s.Error)
	}
	row("state", state)
	row("target", s.Target)
	row("arguments", text.Quote(s.Args...))
	row("attempts", fmt.Sprint(s.Attempts, usage(s.Usage)))
	row("saved", strings.Join(s.Stages, ", "))
	row("value", string(s.Value))
	row("path", s.Path)
	return nil
}
