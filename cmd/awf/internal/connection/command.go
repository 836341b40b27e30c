package connection

import (
	"context"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/foreground"
	"github.com/awf/awf/envs"
)

// Exec connects to target and runs command there in the foreground. The error carries
// the exit code.
func (d *Dialer) Exec(
	ctx context.Context, call *cli.Call, target string, command envs.Command, streams foreground.Options,
) error {
	env, err := d.Open(ctx, call, target)
	if err != nil {
		return foreground.Unreachable(err)
	}
	defer env.Close()
	return runForeground(ctx, call, env, target, command, streams)
}

// Shell connects to target and runs the user's login shell there in the foreground, with
// the directory and the variables of command. The error carries the exit code.
func (d *Dialer) Shell(ctx context.Context, call *cli.Call, target string, command envs.Command) error {
	env, err := d.Open(ctx, call, target)
	if err != nil {
		return foreground.Unreachable(err)
	}
	defer env.Close()

	command.Argv = []string{env.Info().Shell, "-l"} // tcsh accepts -l only as its sole argument.
	return runForeground(ctx, call, env, target, command, foreground.Options{
		Stdin:    call.Stdin,
		Stdout:   call.Stdout,
		Stderr:   call.Stderr,
		Terminal: foreground.IsTerminal(call.Stdin),
	})
}

// runForeground runs command to its end, and passes the first Ctrl-C on to it.
func runForeground(
	ctx context.Context, call *cli.Call, env envs.Processes, target string,
	command envs.Command, streams foreground.Options,
) error {
	streams.Interrupt = call.DivertInterrupt
	exit, err := foreground.Run(ctx, env, command, streams)
	return foreground.Status(target, exit, err)
}
