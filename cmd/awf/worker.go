package main

import (
	"context"
	"fmt"

	"github.com/spf13/pflag"

	"github.com/awf/awf"
	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/connection"
	"github.com/awf/awf/cmd/awf/internal/fleet"
	"github.com/awf/awf/cmd/awf/internal/workerview"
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
		setMethod := func(s string) error {
			method = transport.InstallMethod(s)
			switch method {
			case transport.InstallBySCP, transport.InstallBySFTP, transport.InstallByStdin:
				return nil
			}
			return fmt.Errorf("it is scp, sftp or stdin, not %q", s)
		}
		flags.Func("method", "upload by `METHOD`: scp, sftp or stdin (default: the first that works)", setMethod)
		return onWorkerHost(flags, func(ctx context.Context, h workerview.Host) error {
			return h.Install(ctx, method)
		})
	},
}

var workerStatusCommand = &cli.Command{
	Name:     "worker status",
	Summary:  "List the workers on a host",
	Usage:    []string{"TARGETS [FLAGS]"},
	Examples: []cli.Example{{Purpose: "See what is installed", Line: "awf worker status web1"}},
	Setup: func(flags *pflag.FlagSet) cli.Action {
		return onWorkerHost(flags, func(ctx context.Context, h workerview.Host) error {
			return h.Status(ctx)
		})
	},
}

var workerUninstallCommand = &cli.Command{
	Name:    "worker uninstall",
	Summary: "Remove every worker from a host",
	Usage:   []string{"TARGETS [FLAGS]"},
	Examples: []cli.Example{{
		Purpose: "Remove all that awf keeps there",
		Line:    "awf worker uninstall web1 --purge",
	}},
	Setup: func(flags *pflag.FlagSet) cli.Action {
		purge := flags.Bool("purge", false, "remove the host's task records and logs too")
		return onWorkerHost(flags, func(ctx context.Context, h workerview.Host) error {
			return h.Uninstall(ctx, *purge)
		})
	},
}

// onWorkerHost returns the action of a worker command that takes TARGETS. Call it after
// declaring the command's own flags.
func onWorkerHost(flags *pflag.FlagSet, action func(context.Context, workerview.Host) error) cli.Action {
	asJSON := cli.JSONFlag(flags)
	hosts := connection.HostsFlags(flags)
	hosts.Layout = fleet.Plain
	conn := connection.FlagsWithoutResume(flags)
	return func(ctx context.Context, call *cli.Call) error {
		if err := hosts.Expect(call); err != nil {
			return err
		}
		if hosts.HasLocal() {
			return cli.Usagef("this machine needs no worker: name a host")
		}
		workers, err := awf.Workers(conn.Resolve(call))
		if err != nil {
			return err
		}
		return hosts.Run(ctx, call, conn, func(ctx context.Context, call *cli.Call, name string) error {
			target, _ := transport.ParseTarget(conn.Target(name)) // Expect has checked it.
			err := action(ctx, workerview.Host{
				Call:    call,
				Name:    name,
				Target:  target,
				Workers: workers,
				Options: conn.Resolve(call).Transport,
				JSON:    *asJSON,
			})
			return connection.WithJSONFailure(call, name, err, *asJSON)
		})
	}
}
