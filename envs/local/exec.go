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
	op, err := e.Enter(ctx)
	if err != nil {
		return result, err
	}
	defer op.Leave()

	limited, cancel := withTimeout(op, cmd.Timeout)
	defer cancel()
	spec, err := e.prepare(limited, cmd)
	if err != nil {
		return result, err
	}
	var spill *os.File
	if opts.Spill != "" {
		path := e.Resolve(opts.Spill)
		spill, err = createSpill(path)
		if err != nil {
			return result, fault.Wrap("spill to", path, err)
		}
		defer closeWritten(spill, &err)
	}

	deliver := func(stream envs.Stream, data []byte) error {
		err := spillAndDeliver(op, spill, router, stream, data)
		if err != nil {
			op.Stop(err)
		}
		return err
	}
	streams := stdio{stdin: opts.Stdin != nil, stdout: deliverTo(deliver, envs.Stdout)}
	if !opts.MergeStderr {
		streams.stderr = deliverTo(deliver, envs.Stderr)
	}
	streams.preface = e.login.takeWarningLine(cmd)
	child, err := e.spawn(op, spec, streams)
	if err != nil {
		return result, err
	}
	if opts.Stdin != nil {
		// Nothing can interrupt the caller's reader, so this is not waited for.
		go func() {
			if err := fault.Feed(op, child.stdin, opts.Stdin); err != nil {
				op.Stop(err)
			}
		}()
	}
	exit, err := child.finish(limited)
	return router.Result(exit), err
}

// spillAndDeliver writes a piece of output to spill, unless that is nil, and then to the caller.
func spillAndDeliver(ctx context.Context, spill *os.File, to *output.Router, stream envs.Stream, data []byte) error {
	if err := fault.Done(ctx); err != nil {
		return err
	}
	if spill != nil {
		if _, err := spill.Write(data); err != nil {
			return fault.Wrap("spill to", spill.Name(), err)
		}
	}
	return to.Deliver(stream, data)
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
