// Package runhost puts runs on other machines, for --on.
//
// It installs awf on the host, and has that do each command that concerns one of the host's runs.
// So a command behaves the same wherever its run is. A pointer under the run root remembers the host.
package runhost

import (
	"cmp"
	"context"
	"os"
	"slices"

	"github.com/spf13/pflag"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/connection"
	"github.com/awf/awf/cmd/awf/internal/connflags"
	"github.com/awf/awf/cmd/awf/internal/runsock"
	"github.com/awf/awf/cmd/awf/internal/runview"
	"github.com/awf/awf/engine"
)

// here is the value of --on that keeps a command to this machine's own runs.
const here = "local"

// A request is one use of a command that takes --on.
type request struct {
	name  string
	call  *cli.Call
	flags *pflag.FlagSet
	// on is the value of --on, and root that of --run-root.
	on, root string
	dialer   *connection.Dialer
	// passed holds the flags that are for the host's awf.
	passed []string
}

// Anywhere returns command with --on and the connection flags, able to work on the runs of a host.
// The command takes --run-root and --json. Unless it is awf run, its first word is RUN.
func Anywhere(command *cli.Command) *cli.Command {
	wrapped := *command
	wrapped.Setup = func(flags *pflag.FlagSet) cli.Action {
		route, usage := (*request).forward, "look among the runs of the host `TARGET`"
		if command.Name == "run" {
			route, usage = (*request).start, "run detached, with the engine on the host `TARGET`"
		}
		local := command.Setup(flags)
		on := flags.String("on", "", usage)
		if flags.Lookup("ssh-config") == nil {
			connection.Flags(flags)
		}

		return func(ctx context.Context, call *cli.Call) error {
			r := &request{name: command.Name, call: call, flags: flags, on: *on}
			if err := r.sortFlags(); err != nil {
				return err
			}
			return route(r, ctx, local)
		}
	}
	return &wrapped
}

// sortFlags divides the flags between the connection to the host and the awf there.
func (r *request) sortFlags() error {
	r.root = r.value("run-root")
	ours := pflag.NewFlagSet("", pflag.ContinueOnError)
	r.dialer = connection.Flags(ours)
	r.dialer.ResumeForAWhile()
	for _, flag := range r.call.Flags {
		switch {
		case flag.Name == "on":
			if err := connection.CheckTarget(flag.Value); err != nil {
				return err
			}
		case flag.Name == "run-root":
		case ours.Lookup(flag.Name) != nil:
			if err := ours.Set(flag.Name, flag.Value); err != nil {
				return cli.Usage(err)
			}
		default:
			r.passed = append(r.passed, "--"+flag.Name+"="+flag.Value)
		}
	}
	return nil
}

func (r *request) value(flag string) string { return r.flags.Lookup(flag).Value.String() }

// address returns how to reach the host that --on names, or else that of p.
// Without connection flags, those that p has saved apply.
func (r *request) address(p *pointer) address {
	options := &r.dialer.Options
	if p != nil && connflags.FlagsOf(*options).IsZero() {
		*options = p.Connection.Options()
	}
	options.ConfigFile = cmp.Or(options.ConfigFile, os.Getenv("AWF_SSH_CONFIG"))
	to := address{Target: r.on, Connection: connflags.FlagsOf(*options)}
	if p != nil {
		to.Target = p.Target
	}
	return to
}

// forward does a command about a run wherever that run is.
func (r *request) forward(ctx context.Context, local cli.Action) error {
	args := slices.Clone(r.call.Args)
	var p *pointer
	if r.on == "" && len(args) > 0 {
		var err error
		if p, err = findPointer(r.root, args[0]); err != nil {
			return err
		}
	}
	switch {
	case p != nil:
		args[0] = p.name()
	case r.on == "" || r.on == here:
		return local(ctx, r.call)
	}

	h, err := connect(ctx, r.call, r.dialer, r.address(p), false)
	if err != nil {
		return r.unreachable(err)
	}
	defer h.env.Close()

	streams := r.call.Streams
	if readsText := (r.name == "reply" || r.name == "send") && len(args) == 2; !readsText {
		streams.Stdin = nil
	}
	command := h.command(r.name, slices.Concat(r.passed, []string{"--"}, args)...)
	code, err := h.relay(ctx, command, streams, r.name == "wait" || r.value("json") == "true")
	switch {
	case cli.Signalled(err):
		return err
	case err != nil:
		return r.unreachable(err)
	}
	return cli.Exit(code, nil)
}

// unreachable reports a failure to reach the host in the way that the command has promised.
func (r *request) unreachable(err error) error {
	switch r.name {
	case "reply", "send", "emit":
		if r.value("json") == "true" {
			refusal := &engine.Refusal{Code: "unreachable", Reason: err.Error()}
			return runview.PrintResponse(r.call, runsock.Failure(refusal), true)
		}
		return cli.Exit(cli.ExitRunUnreachable, err)
	case "inbox":
		return cli.Exit(cli.ExitRunUnreachable, err)
	}
	return cli.Exit(cli.ExitNoHost, err)
}
