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
			return wire.Send(ctx, call.Stream(wire.Events), stream, data)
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
	defer s.processes.publish(call, process)()
	if err := wire.Send(ctx, call.Stream(wire.Events), wire.None{}, nil); err != nil {
		cancel()
	}

	var input, outputs sync.WaitGroup
	input.Go(func() { receive(process.Stdin(), call.Stream(wire.Data).Pipe(ctx)) })
	outputs.Go(func() { send(call.Stream(wire.Data).Pipe(ctx), process.Stdout()) })
	outputs.Go(func() { send(call.Stream(wire.Stderr).Pipe(ctx), process.Stderr()) })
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

// receive copies from the client. Only its clean EOF is passed on as one.
func receive(to io.WriteCloser, from *wire.Pipe) {
	if _, err := from.WriteTo(to); err != nil {
		from.Refuse()
	} else {
		to.Close()
	}
}

// send copies to the client. Its refusal is passed on as a broken pipe.
func send(to *wire.Pipe, from io.ReadCloser) {
	switch _, err := to.ReadFrom(from); err {
	case nil:
		to.End()
	case io.ErrClosedPipe:
		from.Close()
	}
}
