package local

import (
	"context"
	"errors"
	"io"
	"os"
	"sync/atomic"
	"syscall"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/envs/internal/output"
	"github.com/awf/awf/envs/internal/sealed"
	"github.com/awf/awf/envs/internal/terminal"
	"github.com/awf/awf/internal/proc"
)

// process is the [envs.Process] of a local command.
type process struct {
	sealed.Marker
	*child
	input          input
	stdout, stderr *io.PipeReader

	// done is closed once exit and err are set.
	done chan struct{}
	exit envs.Exit
	err  error
}

func (e *env) Start(ctx context.Context, cmd envs.Command, opts envs.StartOptions) (_ envs.Process, err error) {
	wrap := func(err error) error { return fault.Wrap("run", output.Subject(cmd), err) }
	op, err := e.Enter(ctx)
	if err != nil {
		return nil, wrap(err)
	}
	limited, cancel := withTimeout(op, cmd.Timeout)
	defer func() {
		if err != nil {
			cancel()
			op.Leave()
		}
	}()
	if opts.Terminal != nil {
		if err := terminal.Check(*opts.Terminal, opts.TerminalSettings); err != nil {
			return nil, wrap(err)
		}
		cmd.Env = terminal.Variables(cmd.Env)
	}
	spec, err := e.prepare(limited, cmd)
	if err != nil {
		return nil, wrap(err)
	}

	p := &process{done: make(chan struct{})}
	var stdout, stderr *io.PipeWriter
	p.stdout, stdout = io.Pipe()
	p.stderr, stderr = io.Pipe()
	streams := stdio{stdin: true, stdout: stdout, terminal: opts.Terminal, settings: opts.TerminalSettings}
	if opts.MergeStderr || opts.Terminal != nil {
		stderr.Close()
	} else {
		streams.stderr = stderr
	}
	streams.preface = e.login.takeWarningLine(cmd)
	p.child, err = e.spawn(op, spec, streams)
	if err != nil {
		return nil, wrap(err)
	}
	p.input.to = p.stdin
	if p.terminal != nil {
		p.input.to = terminalInput{Pty: p.terminal}
	}

	context.AfterFunc(op, func() {
		// A pipe keeps the first reason it is closed with, so EOF stays EOF.
		stdout.CloseWithError(wrap(fault.Done(op)))
		stderr.CloseWithError(wrap(fault.Done(op)))
	})
	go func() {
		defer op.Leave()
		defer close(p.done)
		defer cancel()
		exit, err := p.finish(limited)
		p.exit = exit
		p.err = wrap(err)
	}()
	return p, nil
}

func (p *process) Stdin() io.WriteCloser { return &p.input }
func (p *process) Stdout() io.ReadCloser { return p.stdout }
func (p *process) Stderr() io.ReadCloser { return p.stderr }

func (p *process) Signal(ctx context.Context, sig envs.Signal) error {
	err := fault.Done(ctx)
	if err == nil {
		err = p.leader.Signal(string(sig))
	}
	if errors.Is(err, syscall.EINVAL) {
		err = fault.New(envs.ErrInvalid, "no such signal: use a name like TERM")
	}
	return fault.Wrap("signal", string(sig), err)
}

func (p *process) Resize(ctx context.Context, size envs.TerminalSize) error {
	err := terminal.CheckResize(ctx, p.terminal != nil, size)
	if err == nil {
		err = p.terminal.Resize(terminal.Dimensions(size))
	}
	if errors.Is(err, os.ErrClosed) {
		return nil
	}
	return fault.Wrap("resize", "", err)
}

func (p *process) Wait() (envs.Exit, error) {
	<-p.done
	return p.exit, p.err
}

// input is a command's stdin, with the same errors as a remote one has.
type input struct {
	to     io.WriteCloser
	closed atomic.Bool
}

func (i *input) Write(data []byte) (int, error) {
	if i.closed.Load() {
		return 0, io.ErrClosedPipe
	}
	n, err := i.to.Write(data)
	if err != nil {
		err = io.ErrClosedPipe
	}
	return n, err
}

func (i *input) Close() error {
	if !i.closed.Swap(true) {
		i.to.Close() // It is closed already if the command has ended.
	}
	return nil
}

// terminalInput is a terminal's input. That cannot be closed, so Close types the EOF character.
type terminalInput struct{ *proc.Pty }

func (k terminalInput) Close() error { return k.TypeEOF() }
