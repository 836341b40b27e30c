// Package heldview lists and ends held connections for the user of the command line.
package heldview

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/held"
	"github.com/awf/awf/internal/text"
)

// Report is a held connection as JSON shows it. PID is null if its holder has gone.
type Report struct {
	Target  string    `json:"target"`
	Flags   []string  `json:"flags"`
	State   string    `json:"state"`
	PID     *int      `json:"pid"`
	Since   time.Time `json:"since"`
	IdleMS  int64     `json:"idle_ms"`
	Clients int       `json:"clients"`
}

func newReport(c held.Connection) Report {
	report := Report{
		Target: c.Target,
		Flags:  c.Flags.Words(),
		State:  "lost",
		Since:  c.Since,
		IdleMS: c.Idle.Milliseconds(),
	}
	if c.Live {
		report.State = "connected"
		report.PID = &c.PID
		report.Clients = c.Clients
	}
	if c.Live && c.Down {
		report.State = "resuming"
	}
	return report
}

// PrintConnected says that a connection is held.
func PrintConnected(call *cli.Call, status held.Status, asJSON bool) error {
	if asJSON {
		return call.PrintJSON(newReport(held.Connection{Status: status, Live: true}))
	}
	_, err := fmt.Fprintf(call.Stdout, "%s: connected, until it is idle for %v\n", status.Target, status.Idle)
	return err
}

// List prints the held connections, sorted by target and then by age.
func List(ctx context.Context, call *cli.Call, asJSON bool) error {
	connections, err := held.List(ctx)
	if err != nil {
		return err
	}
	slices.SortFunc(connections, func(a, b held.Connection) int {
		return cmp.Or(cmp.Compare(a.Target, b.Target), a.Since.Compare(b.Since))
	})

	if !asJSON {
		return printTable(call.Stdout, connections)
	}
	for _, c := range connections {
		if err := call.PrintJSON(newReport(c)); err != nil {
			return err
		}
	}
	return nil
}

func printTable(w io.Writer, connections []held.Connection) error {
	if len(connections) == 0 {
		return nil
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "TARGET\tSTATE\tSINCE\tIDLE LIMIT\tCLIENTS\tFLAGS")
	for _, c := range connections {
		r := newReport(c)
		flags := text.Escape(text.Quote(r.Flags...))
		fmt.Fprintf(table, "%s\t%s\t%s\t%v\t%d\t%s\n", r.Target, r.State, text.When(r.Since), c.Idle, r.Clients, flags)
	}
	return table.Flush()
}
