package remote

import (
	"context"
	"io"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/envs/internal/output"
	"github.com/awf/awf/envs/internal/sealed"
	"github.com/awf/awf/envs/internal/terminal"
	"github.com/awf/awf/envs/internal/wire"
)

type process struct {
	sealed.Marker
	env            *env
	id             uint64
	hasTerminal    bool
	stdin          *wire.Pipe
	stdout, stderr reader

	done chan struct{}
	exit envs.Exit
	err  error
}

func (e *env) Start(ctx context.Context, cmd envs.Command, opts envs.StartOptions) (envs.Process, error) {
	cmd.Dir = e.ResolveDir(cmd.Dir)
	request := wire.StartRequest{Command: cmd, Options: opts}
	x, _, err := open[wire.None](ctx, e, wire.Start, output.Subject(cmd), request)
	if err != nil {
		return nil, err
	}
	data := x.pipe(wire.Data)
	p := &process{
		env:         e,
		id:          x.call.ID(),
		hasTerminal: opts.Terminal != nil,
		stdin:       data,
		stdout:      reader{pipe: data, wrap: x.wrap},
		stderr:      reader{pipe: x.pipe(wire.Stderr), wrap: x.wrap},
		done:        make(chan struct{}),
		exit:        unknownExit,
	}
	go p.awaitExit(x)
	return p, nil
}

// awaitExit waits until the command has ended and its output has been read, and records
// the outcome for Wait.
func (p *process) awaitExit(x *exchange[wire.StartRequest, *envs.Exit]) {
	defer x.Leave()
	defer close(p.done)

	exit, err := x.reply()
	drainErr := p.stdout.pipe.Drained(x)
	if drainErr == nil {
		drainErr = p.stderr.pipe.Drained(x)
	}
	switch {
	// A lost connection does not spoil an exit and output that have already arrived.
	case drainErr != nil && envs.KindOf(drainErr) != envs.ErrConnectionLost:
		p.err = x.wrap(drainErr)
	case exit != nil:
		p.exit, p.err = *exit, err
	case err != nil:
		p.err = err
	default:
		p.err = x.wrap(errBadAnswer)
	}
}

func (p *process) Stdin() io.WriteCloser { return input{p.stdin} }
func (p *process) Stdout() io.ReadCloser { return p.stdout }
func (p *process) Stderr() io.ReadCloser { return p.stderr }

func (p *process) Signal(ctx context.Context, sig envs.Signal) error {
	select {
	case <-p.done:
		return fault.Wrap(wire.Signal.Name, string(sig), fault.Done(ctx))
	default:
		request := wire.OnHandle[envs.Signal]{Handle: p.id, Options: sig}
		return errorOf(call(ctx, p.env, wire.Signal, string(sig), request))
	}
}

func (p *process) Resize(ctx context.Context, size envs.TerminalSize) error {
	if err := terminal.CheckResize(ctx, p.hasTerminal, size); err != nil {
		return fault.Wrap(wire.Resize.Name, "", err)
	}
	select {
	case <-p.done:
		return nil
	default:
		request := wire.OnHandle[envs.TerminalSize]{Handle: p.id, Options: size}
		return errorOf(call(ctx, p.env, wire.Resize, "", request))
	}
}

func (p *process) Wait() (envs.Exit, error) {
	<-p.done
	return p.exit, p.err
}

// reader is the receiving half of a stream.
type reader struct {
	pipe *wire.Pipe
	wrap func(error) error
}

func (r reader) Read(b []byte) (int, error) {
	n, err := r.pipe.Read(b)
	if err != io.EOF && err != io.ErrClosedPipe {
		err = r.wrap(err)
	}
	return n, err
}

func (r reader) Close() error {
	r.pipe.Refuse()
	return nil
}

// input is a command's stdin. Once the command has ended, for whatever reason, a Write
// fails with io.ErrClosedPipe. Only a lost connection is reported as itself.
type input struct{ io.WriteCloser }

func (i input) Write(b []byte) (int, error) {
	n, err := i.WriteCloser.Write(b)
	if err != nil && envs.KindOf(err) != envs.ErrConnectionLost {
		err = io.ErrClosedPipe
	}
	return n, err
}
