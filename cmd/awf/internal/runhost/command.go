// Package runhost puts runs on other machines, for --on.
//
// It installs awf on the host, and has that do each command that concerns one of the host's runs.
// So a command behaves the same wherever its run is. A pointer under the run root remembers the host.
package runhost

import (
	"context"
	"errors"
	"path"
	"slices"
	"time"

	"github.com/spf13/pflag"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/connection"
	"github.com/awf/awf/cmd/awf/internal/connflags"
	"github.com/awf/awf/cmd/awf/internal/runsock"
	"github.com/awf/awf/cmd/awf/internal/runview"
	"github.com/awf/awf/engine"
	"github.com/awf/awf/envs"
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
	options.ConfigFile = r.dialer.ConfigFile()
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
			return r.unresolved(err)
		}
	}
	switch {
	case p != nil:
		args[0] = p.name()
	case r.on == "" || r.on == here:
		return local(ctx, r.call)
	}

	ctx, cancel := r.limitWait(ctx)
	defer cancel()
	h, err := connect(ctx, r.call, r.dialer, r.address(p), false)
	if err != nil {
		return r.lost(ctx, err)
	}
	defer h.env.Close()

	streams := r.call.Streams
	if readsText := (r.name == "reply" || r.name == "send") && len(args) == 2; !readsText {
		streams.Stdin = nil
	}
	command := h.command(r.name, slices.Concat(r.passed, []string{"--"}, args)...)
	code, err := h.relay(ctx, command, streams, r.name == "wait" || r.value("json") == "true")
	if err != nil {
		return r.lost(ctx, err)
	}
	if code != cli.ExitSuccess {
		r.explainIfGone(ctx, h, p)
	}
	return cli.Exit(code, nil)
}

// limitWait makes the --timeout of awf wait hold even if the host falls silent. The host's awf
// keeps the time too, and is given a moment more to report how the run stands.
func (r *request) limitWait(ctx context.Context) (context.Context, context.CancelFunc) {
	if r.name == "wait" {
		if timeout, _ := time.ParseDuration(r.value("timeout")); timeout > 0 { // The flag has been checked.
			return context.WithTimeout(ctx, timeout+answerLimit)
		}
	}
	return context.WithCancel(ctx)
}

// explainIfGone says so if the record that p names is not on its host. P may be nil.
func (r *request) explainIfGone(ctx context.Context, h *host, p *pointer) {
	if p == nil {
		return
	}
	_, err := h.env.Canonical(ctx, path.Join(h.env.Info().Home, engine.DefaultRoot, p.name()))
	if envs.KindOf(err) == envs.ErrNotFound {
		r.call.App.Report(r.call.Stderr, p.gone())
	}
}

// lost reports why a command has had no result from the host.
func (r *request) lost(ctx context.Context, err error) error {
	switch {
	case cli.Signalled(err):
		return err
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return cli.Exit(cli.ExitTimeout, errors.New("--timeout has passed, and the run's host gave no answer"))
	}
	return r.unreachable(err)
}

// unresolved reports that RUN stands for several runs, or for a pointer that cannot be followed,
// as the command does for the runs of this machine.
func (r *request) unresolved(err error) error {
	_, ambiguous := errors.AsType[*engine.Refusal](err)
	switch {
	case ambiguous && r.printsResponse():
		return runview.PrintResponse(r.call, runsock.Failure(err), r.value("json") == "true")
	case ambiguous || r.name == "runs" || r.name == "logs":
		return cli.Exit(cli.ExitFailure, err)
	case r.name == "wait":
		return cli.Exit(cli.ExitUsage, err)
	case r.name == "stop":
		return cli.Exit(cli.ExitRunUnreachable, err)
	}
	return r.unreachable(err)
}

// printsResponse reports whether the command answers with a [runsock.Response], even when it fails.
func (r *request) printsResponse() bool {
	return r.name == "reply" || r.name == "send" || r.name == "emit"
}

// unreachable reports a failure to reach the host in the way that the command has promised.
func (r *request) unreachable(err error) error {
	switch {
	case r.printsResponse() && r.value("json") == "true":
		refusal := &engine.Refusal{Code: "unreachable", Reason: err.Error()}
		return runview.PrintResponse(r.call, runsock.Failure(refusal), true)
	case r.printsResponse() || r.name == "inbox":
		return cli.Exit(cli.ExitRunUnreachable, err)
	}
	return cli.Exit(cli.ExitNoHost, err)
}
