package awf

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/remote"
	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/resume"
	"github.com/awf/awf/internal/via"
	"github.com/awf/awf/transport"
)

const (
	// exitGrace is how long a --via command may take to exit after EOF.
	exitGrace = time.Second
	// stopGrace is how long a machine may take to report that it has stopped a --via command.
	stopGrace = 3 * time.Second
	// bufferedHelloLimit is how long to wait for a hello that srun is likely to be holding back.
	// The worker is running by then, so no time in a queue counts.
	bufferedHelloLimit = 10 * time.Second
)

// greetWorker is [remote.New], with advice about the --via command, if any, that carries conn.
func greetWorker(
	ctx context.Context, conn transport.Stream, opts remote.Options, command string,
) (envs.ExecutionEnv, error) {
	if command == "" {
		return remote.New(ctx, conn, opts)
	}
	limited := ctx
	if via.IsBufferedSrun(command) {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, bufferedHelloLimit)
		defer cancel()
	}

	env, err := remote.New(limited, conn, opts)
	switch {
	case err == nil || ctx.Err() != nil || hint.Of(err) != "":
		return env, err
	case limited.Err() != nil:
		return nil, hint.With(errors.New("the worker has started, but its output does not arrive"),
			"srun holds output back until a line ends; give it --unbuffered")
	case errors.Is(err, envs.ErrTimeout):
		return nil, hint.With(err, "the --via command must not buffer its output; srun needs --unbuffered")
	}
	return nil, hint.With(err, "%s", via.OneCopyAdvice)
}

// viaOnWorkers is the workers of a connection with ViaOn. Package transport takes them in every
// call, and finds in them the way to open that machine.
type viaOnWorkers struct {
	transport.Workers
	opts Options
}

// OpenMachine connects to the machine on which a --via command is to run.
func (w viaOnWorkers) OpenMachine(ctx context.Context, target string, opts transport.Options) (via.Machine, error) {
	if target == "local" && (opts.Sudo || opts.SudoUser != "") {
		return nil, hint.With(errors.New("local: --sudo applies only to a host"), "begin the --via command with sudo")
	}
	open := w.opts.OpenViaOn
	if open == nil {
		open = Open
	}
	env, err := open(ctx, target, Options{
		Transport:        opts,
		Workers:          w.opts.Workers,
		Resume:           w.opts.Resume,
		SingleConnection: true,
	})
	if err != nil {
		return nil, err
	}
	return viaMachine{env: env}, nil
}

// viaMachine is an environment as a [via.Machine].
type viaMachine struct{ env envs.ExecutionEnv }

func (m viaMachine) Start(ctx context.Context, argv []string) (via.Process, error) {
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	detach := context.AfterFunc(ctx, stop)
	defer detach()
	process, err := m.env.Start(running, envs.Command{Argv: argv}, envs.StartOptions{})
	if err != nil {
		stop()
		return nil, err
	}

	p := &viaProcess{process: process, stop: stop, exited: make(chan struct{})}
	go func() {
		defer close(p.exited)
		p.exit, p.err = process.Wait()
	}()
	return p, nil
}

func (m viaMachine) Lost() bool   { return m.env.Err() != nil }
func (m viaMachine) Close() error { return m.env.Close() }

func (m viaMachine) LinkDown() bool {
	status, _ := resume.MonitorOf(m.env).Status()
	return status.Down
}

// viaProcess is a process of an environment as a [via.Process].
type viaProcess struct {
	process envs.Process
	stop    context.CancelFunc

	exited chan struct{} // closed once exit and err are set
	exit   envs.Exit
	err    error

	abandoning, closing sync.Once
}

func (p *viaProcess) Read(b []byte) (int, error)  { return p.process.Stdout().Read(b) }
func (p *viaProcess) Write(b []byte) (int, error) { return p.process.Stdin().Write(b) }
func (p *viaProcess) Stderr() io.Reader           { return p.process.Stderr() }
func (p *viaProcess) CloseWrite() error           { return p.process.Stdin().Close() }

func (p *viaProcess) Wait() (int, error) {
	<-p.exited
	if p.err != nil {
		return p.exit.Code, fmt.Errorf("the --via command: %w", p.err)
	}
	return p.exit.Code, nil
}

func (p *viaProcess) Abandon() {
	p.abandoning.Do(func() {
		p.process.Stdout().Close()
		// The EOF waits behind input that the command has not taken, at most until Close stops it.
		go p.process.Stdin().Close()
	})
}

// Close sends EOF first, so that the worker at the other end can finish in order.
func (p *viaProcess) Close() error {
	p.closing.Do(func() {
		p.Abandon()
		p.awaitExit(exitGrace)
		p.stop()
		p.awaitExit(stopGrace)
		p.process.Stderr().Close()
	})
	return nil
}

func (p *viaProcess) awaitExit(limit time.Duration) {
	select {
	case <-p.exited:
	case <-time.After(limit):
	}
}
