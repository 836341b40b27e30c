// Package workerview does the work of the awf worker commands: it installs, lists, removes
// and builds workers, and prints the outcome.
package workerview

import (
	"cmp"
	"context"
	"fmt"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/internal/text"
	"github.com/awf/awf/transport"
)

// A Host is one target of a worker command.
type Host struct {
	Call *cli.Call
	// Name is the target as the user typed it.
	Name    string
	Target  transport.Target
	Workers transport.Workers
	Options transport.Options
	JSON    bool
}

// installReport is the outcome of an install as JSON shows it.
type installReport struct {
	Target string `json:"target"`
	Path   string `json:"path"`
	// Method is null if the worker was there already.
	Method *transport.InstallMethod `json:"method"`
}

// listReport is a host's workers as JSON shows them.
type listReport struct {
	Target  string                      `json:"target"`
	Workers []transport.InstalledWorker `json:"workers"`
}

// Install puts the worker on the host, and prints where. With an empty method it uses
// the first that works.
func (h Host) Install(ctx context.Context, method transport.InstallMethod) error {
	bar := cli.NewBar(h.Call.Stderr, h.Name)
	options := transport.InstallOptions{Method: method, Progress: bar.Set}
	installed, err := transport.Install(ctx, h.Target, h.Workers, h.Options, options)
	bar.Close()
	if err != nil {
		return err
	}

	report := installReport{Target: h.Name, Path: installed.Path}
	how := "already installed"
	if installed.Method != "" {
		report.Method = &installed.Method
		how = "installed by " + string(installed.Method)
	}
	if h.JSON {
		return h.Call.PrintJSON(report)
	}
	_, err = fmt.Fprintf(h.Call.Stdout, "%s: %s: %s\n", h.Name, how, text.Escape(installed.Path))
	return err
}

// Status prints the workers that the host has.
func (h Host) Status(ctx context.Context) error {
	workers, err := transport.Installed(ctx, h.Target, h.Workers, h.Options)
	if err != nil {
		return err
	}
	return h.list(workers, "")
}

// Uninstall removes the host's workers and prints them. With purge it also removes the
// host's task records and logs.
func (h Host) Uninstall(ctx context.Context, purge bool) error {
	workers, err := transport.Uninstall(ctx, h.Target, h.Workers, h.Options, transport.UninstallOptions{Purge: purge})
	if err != nil {
		return err
	}
	return h.list(workers, "removed")
}

// list prints each worker with label, or with its state if label is empty.
func (h Host) list(workers []transport.InstalledWorker, label string) error {
	if h.JSON {
		return h.Call.PrintJSON(listReport{Target: h.Name, Workers: workers})
	}
	if len(workers) == 0 {
		fmt.Fprintf(h.Call.Stdout, "%s: no worker is installed\n", h.Name)
	}
	for _, w := range workers {
		fmt.Fprintf(h.Call.Stdout, "%s: %s: %s\n", h.Name, cmp.Or(label, state(w)), text.Escape(w.Path))
	}
	return nil
}

func state(w transport.InstalledWorker) string {
	switch {
	case !w.Intact:
		return "damaged, or for another platform"
	case w.Current:
		return "this build"
	}
	return "another build"
}
