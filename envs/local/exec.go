package local

import (
	"context"
	"os"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/envs/internal/output"
)

func (e *env) Exec(ctx context.Context, cmd envs.Command, opts envs.ExecOptions) (envs.Result, error) {
	result, err := e.exec(ctx, cmd, opts)
	return result, fault.Wrap("exec", output.Subject(cmd), err)
}

func (e *env) exec(ctx context.Context, cmd envs.Command, opts envs.ExecOptions) (result envs.Result, err error) {
	result.Exit = unknownExit
	router, err := output.New(opts)
	if err != nil {
		return result, err
	}
	visit, err := e.Enter(ctx)
	if err != nil {
		return result, err
	}
	defer visit.Leave()
	limited, cancel := withTimeout(visit, cmd.Timeout)
	defer cancel()
	spec, err := e.prepare(limited, cmd)
	if err != nil {
		return result, err
	}
	var spill *os.File
	if opts.Spill != "" {
		if spill, err = createSpill(e.Resolve(opts.Spill)); err != nil {
			return result, fault.Wrap("spill to", e.Resolve(opts.Spill), err)
		}
		defer closeWritten(spill, &err)
	}

	deliver := func(stream envs.Stream, data []byte) error {
		err := fault.Done(visit)
		if err == nil && spill != nil {
			_, err = spill.Write(data)
			err = fault.Wrap("spill to", spill.Name(), err)
		}
		if err == nil {
			err = router.Deliver(stream, data)
		}
		if err != nil {
			visit.Stop(err)
		}
		return err
	}
	streams := plumbing{stdin: opts.Stdin != nil, stdout: deliverTo(deliver, envs.Stdout)}
	if !opts.MergeStderr {
		streams.stderr = deliverTo(deliver, envs.Stderr)
	}
	child, err := e.spawn(visit, spec, streams)
	if err != nil {
		return result, err
	}
	if opts.Stdin != nil {
		// Nothing can interrupt the caller's reader, so this is not waited for.
		go func() {
			if err := fault.Feed(visit, child.stdin, opts.Stdin); err != nil {
				visit.Stop(err)
			}
		}()
	}
	exit, err := child.finish(limited)
	return router.Result(exit), err
}

func createSpill(path string) (*os.File, error) {
	if err := makeParents(path); err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_APPEND|openNoWait, 0o600)
}

// sinkFunc is a pump's sink that needs no closing.
type sinkFunc func(data []byte) error

func deliverTo(deliver func(envs.Stream, []byte) error, stream envs.Stream) sinkFunc {
	return func(data []byte) error { return deliver(stream, data) }
}

func (f sinkFunc) Write(data []byte) (int, error) { return len(data), f(data) }
func (sinkFunc) Close() error                     { return nil }
