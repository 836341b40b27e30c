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
	// The worker keeps a tail, so that the rest need not travel.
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
		// Nothing can interrupt the caller's reader, so this is not waited for.
		go func() {
			if err := fault.Feed(x, x.pipe(wire.Data), opts.Stdin); err != nil {
				x.Stop(err)
			}
		}()
	}

	far, err := x.conclude(wire.Each(x, x.events(), router.Deliver))
	switch {
	case far == nil && err == nil:
		return router.Result(unknownExit), x.name(errNonsense)
	case far == nil:
		return router.Result(unknownExit), err
	case tailed:
		return *far, err
	}
	return router.Result(far.Exit), err
}
