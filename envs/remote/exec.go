package remote

import (
	"context"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/envs/internal/output"
	"github.com/awf/awf/envs/internal/wire"
)

var unknownExit = envs.Exit{Code: -1}

func (e *env) Exec(ctx context.Context, cmd envs.Command, opts envs.ExecOptions) (envs.Result, error) {
	router, err := output.New(opts)
	if err != nil {
		return envs.Result{Exit: unknownExit}, fault.Wrap(wire.Exec.Name, output.Subject(cmd), err)
	}
	cmd.Dir = e.ResolveDir(cmd.Dir)
	// When only a tail is wanted, the worker keeps it, so that the rest need not travel.
	tailed := opts.Tail != envs.Tail{}
	x, err := begin(ctx, e, wire.Exec, output.Subject(cmd), wire.ExecRequest{
		Command:     cmd,
		Stdin:       opts.Stdin != nil,
		SendStdout:  !tailed || opts.OnOutput != nil || opts.Stdout != nil,
		SendStderr:  !tailed || opts.OnOutput != nil || opts.Stderr != nil,
		MergeStderr: opts.MergeStderr,
		Tail:        opts.Tail,
		Spill:       e.Resolve(opts.Spill),
	})
	if err != nil {
		return envs.Result{Exit: unknownExit}, err
	}
	defer x.Leave()
	if opts.Stdin != nil {
		// Nothing can interrupt the caller's reader, so Exec does not wait for this goroutine.
		go func() {
			if err := fault.Feed(x, x.pipe(wire.Data), opts.Stdin); err != nil {
				x.Stop(err)
			}
		}()
	}

	result, err := x.finish(wire.Each(x, x.values(), router.Deliver))
	switch {
	case result == nil && err == nil:
		return router.Result(unknownExit), x.wrap(errBadAnswer)
	case result == nil:
		return router.Result(unknownExit), err
	case tailed:
		return *result, err
	}
	return router.Result(result.Exit), err
}
