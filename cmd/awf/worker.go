package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/spf13/pflag"

	"github.com/awf/awf"
	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/connection"
	"github.com/awf/awf/cmd/awf/internal/fleet"
	"github.com/awf/awf/internal/text"
	"github.com/awf/awf/transport"
)

var workerInstallCommand = &cli.Command{
	Name:     "worker install",
	Summary:  "Put the worker on a host ahead of time",
	Usage:    []string{"TARGETS [FLAGS]"},
	Details:  "\nAny command does this by itself when it has to.",
	Examples: []cli.Example{{Purpose: "Install it with sftp", Line: "awf worker install web1 --method sftp"}},
	Setup: func(flags *pflag.FlagSet) cli.Action {
		var method transport.InstallMethod
		flags.Func("method", "upload by `METHOD`: scp, sftp or stdin (default: the first that works)", func(s string) error {
			method = transport.InstallMethod(s)
			if !slices.Contains([]transport.InstallMethod{transport.InstallBySCP, transport.InstallBySFTP, transport.InstallByStdin}, method) {
				return fmt.Errorf("it is scp, sftp or stdin, not %q", s)
			}
			return nil
		})
		return onWorkerHost(flags, func(ctx context.Context, h workerHost) error {
			bar := cli.NewBar(h.Stderr, h.name)
			done, err := transport.Install(ctx, h.target, h.workers, h.options, transport.InstallOptions{Method: method, Progress: bar.Set})
			bar.Close()
			if err != nil {
				return err
			}
			report := struct {
				Target string                   `json:"target"`
				Path   string                   `json:"path"`
				Method *transport.InstallMethod `json:"method"`
			}{Target: h.name, Path: done.Path}
			how := "already installed"
			if done.Method != "" {
				report.Method, how = &done.Method, "installed by "+string(done.Method)
			}
			if h.asJSON {
				return h.PrintJSON(report)
			}
			_, err = fmt.Fprintf(h.Stdout, "%s: %s: %s\n", h.name, how, text.Escape(done.Path))
			return err
		})
	},
}

var workerStatusCommand = &cli.Command{
	Name:     "worker status",
	Summary:  "List the workers on a host",
	Usage:    []string{"TARGETS [FLAGS]"},
	Examples: []cli.Example{{Purpose: "See what is installed", Line: "awf worker status web1"}},
	Setup: func(flags *pflag.FlagSet) cli.Action {
		return onWorkerHost(flags, func(ctx context.Context, h workerHost) error {
			workers, err := transport.Installed(ctx, h.target, h.workers, h.options)
			if err != nil {
				return err
			}
			return h.list(workers, "")
		})
	},
}

var workerUninstallCommand = &cli.Command{
	Name:     "worker uninstall",
	Summary:  "Remove every worker from a host",
	Usage:    []string{"TARGETS [FLAGS]"},
	Examples: []cli.Example{{Purpose: "Remove all that awf keeps there", Line: "awf worker uninstall web1 --purge"}},
	Setup: func(flags *pflag.FlagSet) cli.Action {
		purge := flags.Bool("purge", false, "remove the host's task records and logs too")
		return onWorkerHost(flags, func(ctx context.Context, h workerHost) error {
			workers, err := transport.Uninstall(ctx, h.target, h.workers, h.options, transport.UninstallOptions{Purge: *purge})
			if err != nil {
				return err
			}
			return h.list(workers, "removed")
		})
	},
}

// workerHost is what the worker commands know about their target.
type workerHost struct {
	*cli.Call
	name    string
	target  transport.Target
	workers transport.Workers
	options transport.Options
	asJSON  bool
}

func onWorkerHost(flags *pflag.FlagSet, action func(context.Context, workerHost) error) cli.Action {
	asJSON := cli.JSONFlag(flags)
	hosts := connection.HostsFlags(flags)
	hosts.Layout = fleet.Plain
	conn := connection.Flags(flags)
	return func(ctx context.Context, call *cli.Call) error {
		if err := hosts.Expect(call); err != nil {
			return err
		} else if slices.Contains(hosts.Names, "local") {
			return cli.Usagef("this machine needs no worker: name a host")
		}
		workers, err := awf.Workers(conn.Resolve(call))
		if err != nil {
			return err
		}
		return hosts.Run(ctx, call, conn, func(ctx context.Context, call *cli.Call, name string) error {
			target, _ := transport.ParseTarget(name) // expect has checked it
			err := action(ctx, workerHost{call, name, target, workers, conn.Resolve(call).Transport, *asJSON})
			return connection.WithJSONFailure(call, name, err, *asJSON)
		})
	}
}

// list prints workers, each with label or else its state.
func (h workerHost) list(workers []transport.InstalledWorker, label string) error {
	if h.asJSON {
		return h.PrintJSON(struct {
			Target  string                      `json:"target"`
			Workers []transport.InstalledWorker `json:"workers"`
		}{h.name, workers})
	}
	if len(workers) == 0 {
		fmt.Fprintf(h.Stdout, "%s: no worker is installed\n", h.name)
	}
	for _, w := range workers {
		state := "another build"
		if !w.Intact {
			state = "damaged, or for another platform"
		} else if w.Current {
			state = "this build"
		}
		fmt.Fprintf(h.Stdout, "%s: %s: %s\n", h.name, cmp.Or(label, state), text.Escape(w.Path))
	}
	return nil
}
