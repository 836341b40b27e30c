package remote

import (
	"cmp"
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
	x, _, err := open[wire.None](ctx, e, wire.Start, output.Subject(cmd), wire.StartRequest{Command: cmd, Options: opts})
	if err != nil {
		return nil, err
	}
	data, stderr := x.pipe(wire.Data), x.pipe(wire.Stderr)
	p := &process{
		env: e, id: x.call.ID(), hasTerminal: opts.Terminal != nil, done: make(chan struct{}), exit: unknownExit,
		stdin: data, stdout: reader{data, x.name}, stderr: reader{stderr, x.name},
	}
	go func() {
		defer x.Leave()
		defer close(p.done)
		exit, err := x.reply()
		cut := cmp.Or(data.Drained(x), stderr.Drained(x))
		switch {
		case cut != nil && envs.KindOf(cut) != envs.ErrConnectionLost: // which spares what has arrived
			p.err = x.name(cut)
		case exit != nil:
			p.exit, p.err = *exit, err
		default:
			p.err = cmp.Or(err, x.name(errNonsense))
		}
	}()
	return p, nil
}

func (p *process) Stdin() io.WriteCloser { return input{p.stdin} }
func (p *process) Stdout() io.ReadCloser { return p.stdout }
func (p *process) Stderr() io.ReadCloser { return p.stderr }

func (p *process) Signal(ctx context.Context, sig envs.Signal) error {
	select {
	case <-p.done:
		return fault.Wrap(wire.Signal.Name, string(sig), fault.Done(ctx))
	default:
		return failure(ask(ctx, p.env, wire.Signal, string(sig), wire.OnHandle[envs.Signal]{Handle: p.id, Options: sig}))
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
		return failure(ask(ctx, p.env, wire.Resize, "", wire.OnHandle[envs.TerminalSize]{Handle: p.id, Options: size}))
	}
}

func (p *process) Wait() (envs.Exit, error) {
	<-p.done
	return p.exit, p.err
}

// reader is the receiving half of a stream.
type reader struct {
	pipe *wire.Pipe
	name func(error) error
}

func (r reader) Read(b []byte) (int, error) {
	n, err := r.pipe.Read(b)
	if err != io.EOF && err != io.ErrClosedPipe {
		err = r.name(err)
	}
	return n, err
}

func (r reader) Close() error {
	r.pipe.Refuse()
	return nil
}

// input is a command's stdin, which breaks like a pipe however the command ends.
type input struct{ io.WriteCloser }

func (i input) Write(b []byte) (int, error) {
	n, err := i.WriteCloser.Write(b)
	if err != nil && envs.KindOf(err) != envs.ErrConnectionLost {
		err = io.ErrClosedPipe
	}
	return n, err
}
