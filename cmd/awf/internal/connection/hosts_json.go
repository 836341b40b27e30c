package connection

import (
	"context"
	"io"
	"sync/atomic"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/fleet"
)

// RunReporting is [Hosts.Run] for an action that prints one JSON object if asJSON is set. In a list, a
// target that fails before it has printed its object gets that of [WithJSONFailure].
func (h *Hosts) RunReporting(
	ctx context.Context, call *cli.Call, conn *Dialer, asJSON bool, action fleet.Action,
) error {
	if !asJSON || !h.Listed {
		return h.Run(ctx, call, conn, action)
	}
	h.Layout = fleet.Plain
	return h.Run(ctx, call, conn, func(ctx context.Context, call *cli.Call, target string) error {
		stdout := &watchedWriter{to: call.Stdout}
		call.Stdout = stdout
		err := action(ctx, call, target)
		return WithJSONFailure(call, target, err, !stdout.written.Load() && ctx.Err() == nil)
	})
}

// watchedWriter remembers whether it has been written to.
type watchedWriter struct {
	to      io.Writer
	written atomic.Bool
}

func (w *watchedWriter) Write(p []byte) (int, error) {
	w.written.Store(true)
	return w.to.Write(p)
}

// WithJSONFailure returns err. If asJSON is set it first prints err as the target's JSON
// object, so that a script gets one object for every target.
func WithJSONFailure(call *cli.Call, target string, err error, asJSON bool) error {
	if asJSON && !cli.Silent(err) {
		// A failure to print matters less than err, which is returned.
		_ = call.PrintJSON(map[string]string{"target": target, "error": err.Error()})
	}
	return err
}
