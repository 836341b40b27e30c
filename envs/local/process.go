package local

import (
	"context"
	"errors"
	"io"
	"os"
	"syscall"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/envs/internal/output"
	"github.com/awf/awf/envs/internal/sealed"
)

type process struct {
	sealed.Marker
	*child
	stdout, stderr *io.PipeReader

	done chan struct{}
	exit envs.Exit
	err  error
}

func (e *env) Start(ctx context.Context, cmd envs.Command, opts envs.StartOptions) (_ envs.Process, err error) {
	name := func(err error) error { return fault.Wrap("run", output.Subject(cmd), err) }
	visit, err := e.Enter(ctx)
	if err != nil {
		return nil, name(err)
	}
	limited, cancel := withTimeout(visit, cmd.Timeout)
	defer func() {
		if err != nil {
			cancel()
			visit.Leave()
		}
	}()
	spec, err := e.prepare(limited, cmd)
	if err != nil {
		return nil, name(err)
	}

	p := &process{done: make(chan struct{})}
	var stdout, stderr *io.PipeWriter
	p.stdout, stdout = io.Pipe()
	p.stderr, stderr = io.Pipe()
	streams := plumbing{stdin: true, stdout: stdout}
	if opts.MergeStderr {
		stderr.Close()
	} else {
		streams.stderr = stderr
	}
	if p.child, err = e.spawn(visit, spec, streams); err != nil {
		return nil, name(err)
	}
	context.AfterFunc(visit, func() {
		// A pipe keeps the first reason it is closed with, so EOF stays EOF.
		stdout.CloseWithError(name(fault.Done(visit)))
		stderr.CloseWithError(name(fault.Done(visit)))
	})
	go func() {
		defer visit.Leave()
		defer close(p.done)
		defer cancel()
		exit, err := p.finish(limited)
		p.exit, p.err = exit, name(err)
	}()
	return p, nil
}

func (p *process) Stdin() io.WriteCloser { return input{p.stdin} }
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

func (p *process) Wait() (envs.Exit, error) {
	<-p.done
	return p.exit, p.err
}

// input is a command's stdin, with the same errors as a remote one has.
type input struct{ pipe *os.File }

func (i input) Write(data []byte) (int, error) {
	n, err := i.pipe.Write(data)
	if err != nil {
		err = io.ErrClosedPipe
	}
	return n, err
}

func (i input) Close() error {
	i.pipe.Close() // the command's end may have closed it already
	return nil
}
