package runview

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/engine"
	"github.com/awf/awf/internal/text"
)

// HostVariable holds the name by which the user knows this machine, when awf acts for one on another.
const HostVariable = "AWF_RUN_HOST"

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
	// On is the host that has the run, unless that is the user's machine. Path is in its home directory.
	On string `json:"on,omitempty"`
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
		On:       os.Getenv(HostVariable),
	}
}

// List prints a summary of every run under root, and of those that it points to elsewhere.
func List(call *cli.Call, root string, elsewhere []Summary, asJSON bool) error {
	records, err := engine.Records(root)
	if err != nil {
		return err
	}
	runs := slices.Clone(elsewhere)
	for _, record := range records {
		// A host may share this directory.
		same := func(s Summary) bool { return s.Workflow == record.Workflow && s.ID == record.ID }
		if !slices.ContainsFunc(elsewhere, same) {
			runs = append(runs, Summarize(record))
		}
	}
	slices.SortStableFunc(runs, func(a, b Summary) int { return a.Created.Compare(b.Created) })

	if !asJSON {
		return printTable(call.Stdout, runs)
	}
	for _, s := range runs {
		if err := call.PrintJSON(s); err != nil {
			return err
		}
	}
	return nil
}

func printTable(w io.Writer, runs []Summary) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "RUN\tSTATE\tTARGET\tSTAGES\tATTEMPTS\tCREATED\tUPDATED")
	for _, s := range runs {
		target := s.Target
		if s.On != "" {
			target = strings.TrimPrefix(cmp.Or(target, "local")+" on "+s.On, "local ")
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%d\t%d\t%s\t%s\n",
			text.Escape(s.Workflow+"/"+s.ID), text.Escape(string(s.State)), text.Escape(target),
			len(s.Stages), s.Attempts, text.When(s.Created), text.When(s.Updated))
	}
	return table.Flush()
}
