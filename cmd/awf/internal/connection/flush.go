package connection

import (
	"context"
	"fmt"

	"github.com/spf13/pflag"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/syncs"
	"github.com/awf/awf/envs"
)

// FlushFlag declares --no-flush, for a command that waits for the syncs which lead to its target.
func FlushFlag(flags *pflag.FlagSet) *bool {
	return flags.Bool("no-flush", false, "do not wait for watching syncs to send their latest changes")
}

// Flusher returns a function that starts to flush the syncs which lead to a target. It knows the syncs
// that are running now, or none if skip is set.
func (d *Dialer) Flusher(skip bool) func(ctx context.Context, target string) *syncs.Flush {
	var running []syncs.Sync
	if !skip {
		running, _ = syncs.Running() // Where the records cannot be read, no sync could leave one.
	}
	return func(ctx context.Context, target string) *syncs.Flush {
		return syncs.BeginFlush(ctx, running, d.Address(target))
	}
}

// Address returns where a well-formed target leads, as far as the command line says.
func (d *Dialer) Address(target string) syncs.Address {
	return syncs.AddressOf(d.Target(target), d.Options.Port)
}

// AwaitFlush waits until the machine of env is up to date, or prints why it is not. It fails
// only if ctx ends.
func AwaitFlush(ctx context.Context, call *cli.Call, flush *syncs.Flush, env envs.ExecutionEnv) error {
	for _, warning := range flush.Wait(ctx, env.Info()) {
		call.App.Report(call.Stderr, fmt.Errorf("warning: %w", warning))
	}
	return context.Cause(ctx)
}
