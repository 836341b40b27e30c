package connection

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/foreground"
	"github.com/awf/awf/cmd/awf/internal/syncs"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/hint"
)

// Exec connects to target and runs command there in the foreground, once flush is done.
// The error carries the exit code.
func (d *Dialer) Exec(
	ctx context.Context, call *cli.Call, target string, flush *syncs.Flush,
	command envs.Command, streams foreground.Options,
) error {
	env, err := d.Open(ctx, call, target)
	if err != nil {
		return foreground.Unreachable(err)
	}
	defer env.Close()
	if err := AwaitFlush(ctx, call, flush, env); err != nil {
		return err
	}

	err = runForeground(ctx, call, env, target, command, streams)
	if len(command.Argv) > 0 && envs.KindOf(err) == envs.ErrSpawn && errors.Is(err, envs.ErrNotFound) {
		return explainMissing(ctx, env, command, err, call.Stderr)
	}
	return err
}

// loginProbeLimit bounds the delay that looking for a missing program adds to its error.
const loginProbeLimit = 3 * time.Second

// explainMissing gives a better hint to the error of a program that was not found, if it knows one.
// A warning about the login shell, which a connection gives only once, goes to stderr.
func explainMissing(ctx context.Context, env envs.Processes, command envs.Command, err error, stderr io.Writer) error {
	program := command.Argv[0]
	if len(command.Argv) == 1 && strings.Contains(program, " ") {
		return hint.With(err, "no shell reads the words after --; give a shell command with -c")
	}
	if command.Login || strings.Contains(program, "/") {
		return err
	}
	probe := envs.Command{
		Argv:  []string{"/bin/sh", "-c", `command -v -- "$0"`, program},
		Env:   command.Env,
		Login: true,
	}
	ctx, cancel := context.WithTimeout(ctx, loginProbeLimit)
	defer cancel()
	// The shell names a builtin too, but without a path.
	found, probeErr := env.Exec(ctx, probe, envs.ExecOptions{Tail: envs.Tail{Bytes: 4096}})
	_, _ = stderr.Write(found.Stderr) // There is nowhere else to report a failure.
	if probeErr != nil || !bytes.HasPrefix(found.Stdout, []byte("/")) {
		return err
	}
	return hint.With(err, "it is in the PATH of the login shell: add --login")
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
