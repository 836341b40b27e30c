package worker

import (
	"context"
	"io"
	"sync"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/wire"
)

func (s *server) handleProcesses(h wire.Handlers) {
	wire.Exec.Handle(h, s.exec)
	wire.Start.Handle(h, s.start)
	wire.Signal.Handle(h, s.signal)
	wire.Resize.Handle(h, s.resize)
}

func (s *server) exec(ctx context.Context, call *wire.Call, r wire.ExecRequest) (*envs.Result, error) {
	opts := envs.ExecOptions{MergeStderr: r.MergeStderr, Tail: r.Tail, Spill: r.Spill}
	if r.Stdin {
		opts.Stdin = call.Stream(wire.Data).Pipe(ctx)
	}
	opts.OnOutput = func(stream envs.Stream, data []byte) error {
		if stream == envs.Stdout && r.SendStdout || stream == envs.Stderr && r.SendStderr {
			return wire.Send(ctx, call.Stream(wire.Values), stream, data)
		}
		return nil
	}
	result, err := s.env.Exec(ctx, r.Command, opts)
	return &result, err
}

func (s *server) start(ctx context.Context, call *wire.Call, r wire.StartRequest) (*envs.Exit, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	process, err := s.env.Start(ctx, r.Command, r.Options)
	if err != nil {
		return nil, err
	}
	defer s.processes.add(call, process)()
	if err := wire.Send(ctx, call.Stream(wire.Values), wire.None{}, nil); err != nil {
		cancel()
	}

	var input, outputs sync.WaitGroup
	input.Go(func() { copyFromClient(process.Stdin(), call.Stream(wire.Data).Pipe(ctx)) })
	outputs.Go(func() { copyToClient(call.Stream(wire.Data).Pipe(ctx), process.Stdout()) })
	outputs.Go(func() { copyToClient(call.Stream(wire.Stderr).Pipe(ctx), process.Stderr()) })
	exit, err := process.Wait()
	outputs.Wait()
	cancel()
	input.Wait()
	return &exit, err
}

func (s *server) signal(ctx context.Context, _ *wire.Call, r wire.OnHandle[envs.Signal]) (wire.None, error) {
	process, running := s.processes.find(r.Handle)
	if !running {
		return wire.None{}, nil
	}
	return wire.None{}, process.Signal(ctx, r.Options)
}

func (s *server) resize(ctx context.Context, _ *wire.Call, r wire.OnHandle[envs.TerminalSize]) (wire.None, error) {
	process, running := s.processes.find(r.Handle)
	if !running {
		return wire.None{}, nil
	}
	return wire.None{}, process.Resize(ctx, r.Options)
}

// copyFromClient copies a command's input. It closes the input only after a clean EOF,
// so that the command never takes a part of it for the whole.
func copyFromClient(to io.WriteCloser, from *wire.Pipe) {
	if _, err := from.WriteTo(to); err != nil {
		from.Refuse()
		return
	}
	to.Close()
}

// copyToClient copies a command's output. If the client refuses more, the command gets
// a broken pipe.
func copyToClient(to *wire.Pipe, from io.ReadCloser) {
	_, err := to.ReadFrom(from)
	switch err {
	case nil:
		to.End()
	case io.ErrClosedPipe:
		from.Close()
	}
}
