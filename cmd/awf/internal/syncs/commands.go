package syncs

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"text/tabwriter"
	"time"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/targets"
	"github.com/awf/awf/internal/text"
)

// report is a sync as --json shows it.
type report struct {
	ID          string     `json:"id"`
	Source      string     `json:"source"`
	Destination string     `json:"destination"`
	TwoWay      bool       `json:"two_way"`
	State       string     `json:"state"`
	Conflicts   []string   `json:"conflicts"`
	LastPass    *time.Time `json:"last_pass"`
	Task        *string    `json:"task"`
	PID         int        `json:"pid"`
}

// look asks the sync for its state. It reports false if the sync has just ended.
func (s Sync) look(ctx context.Context) (r report, running bool) {
	ctx, cancel := context.WithTimeout(ctx, lookLimit)
	defer cancel()
	response, err := s.ask(ctx, toLook)
	if err != nil {
		response.State = "unresponsive"
	}

	r = report{
		ID:          s.ID,
		Source:      s.Source.Name,
		Destination: s.Destination.Name,
		TwoWay:      s.TwoWay,
		State:       response.State,
		Conflicts:   append([]string{}, response.Conflicts...),
		PID:         s.PID,
	}
	if !response.LastPass.IsZero() {
		r.LastPass = &response.LastPass
	}
	if s.Task != "" {
		r.Task = &s.Task
	}
	return r, err == nil || s.alive()
}

// List prints the running syncs.
func List(ctx context.Context, call *cli.Call, asJSON bool) error {
	running, err := Running()
	if err != nil {
		return err
	}
	var reports []report
	for _, s := range running {
		r, stillRunning := s.look(ctx)
		if stillRunning {
			reports = append(reports, r)
		}
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}

	if !asJSON {
		return printTable(call.Stdout, reports)
	}
	for _, r := range reports {
		if err := call.PrintJSON(r); err != nil {
			return err
		}
	}
	return nil
}

func printTable(w io.Writer, reports []report) error {
	if len(reports) == 0 {
		return nil
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ID\tSTATE\tLAST PASS\tTASK\tSOURCE\t\tDESTINATION")
	var conflicts strings.Builder
	for _, r := range reports {
		lastPass, task, arrow := "-", "-", "->"
		if r.LastPass != nil {
			lastPass = text.When(*r.LastPass)
		}
		if r.Task != nil {
			task = *r.Task
		}
		if r.TwoWay {
			arrow = "<->"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\n",
			r.ID, r.State, lastPass, task, text.Escape(r.Source), arrow, text.Escape(r.Destination))
		for _, path := range r.Conflicts {
			fmt.Fprintf(&conflicts, "%s: conflict: %s\n", r.ID, text.Escape(path))
		}
	}
	if err := table.Flush(); err != nil {
		return err
	}
	_, err := io.WriteString(w, conflicts.String())
	return err
}

// FlushAll flushes the syncs that have a side on one of hosts, or with no hosts every
// sync. The id of a sync may stand for a host. It waits for as long as that takes.
func FlushAll(ctx context.Context, call *cli.Call, hosts []targets.Host) error {
	running, err := Running()
	if err != nil {
		return err
	}
	// A sync that has ended must not pass for one that has caught up.
	for _, host := range hosts {
		found := slices.ContainsFunc(running, func(s Sync) bool { return s.involves(host) })
		if !found && idPattern().MatchString(host.Target) {
			return unknownID(host.Target)
		}
	}
	if len(hosts) > 0 {
		running = slices.DeleteFunc(running, func(s Sync) bool { return !slices.ContainsFunc(hosts, s.involves) })
	}
	if len(running) == 0 {
		fmt.Fprintln(call.Stderr, "awf: found no sync to flush")
	}
	return each(ctx, call, running, Sync.flush)
}

func (s Sync) involves(host targets.Host) bool {
	address := AddressOf(host.Target, 0)
	return s.ID == host.Target || s.Source.Address.mayBe(address) || s.Destination.Address.mayBe(address)
}

// Stop ends the syncs with these ids, or with no ids all. It ends none if an id is unknown.
func Stop(ctx context.Context, call *cli.Call, ids []string) error {
	running, err := Running()
	if err != nil {
		return err
	}
	for _, id := range ids {
		if !slices.ContainsFunc(running, func(s Sync) bool { return s.ID == id }) {
			return unknownID(id)
		}
	}
	if len(ids) > 0 {
		running = slices.DeleteFunc(running, func(s Sync) bool { return !slices.Contains(ids, s.ID) })
	}
	return each(ctx, call, running, Sync.stop)
}

func unknownID(id string) error {
	return hint.With(fmt.Errorf("no running sync has the id %q", id), "see them with: awf syncs")
}

// each does action to all the syncs at once, and prints the failures.
func each(ctx context.Context, call *cli.Call, syncs []Sync, action func(Sync, context.Context) error) error {
	failures := make([]error, len(syncs))
	var working sync.WaitGroup
	for i, s := range syncs {
		working.Go(func() { failures[i] = action(s, ctx) })
	}
	working.Wait()

	code := cli.ExitSuccess
	for _, err := range failures {
		if err != nil {
			call.App.Report(call.Stderr, err)
			code = cli.ExitFailure
		}
	}
	return cli.Exit(code, nil)
}
