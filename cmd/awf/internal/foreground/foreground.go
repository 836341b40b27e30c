// Package foreground runs a command in an environment as if it were a child of this
// process: streams, terminal, Ctrl-C and exit code.
package foreground

import (
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"sync"
	"syscall"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/resume"
)

// Options connects a command to its caller.
type Options struct {
	// Stdin is the command's input, or nil for none.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Terminal runs the command on one, as [Attach] connects it, with this process's
	// TERM. Stderr is then not used, and typing "~." stops the command.
	Terminal bool
	// Interrupt, unless nil, is called once the command runs. Closing the channel
	// that it returns sends the command INT. If the link is down before that has
	// arrived, Run gives the command up instead.
	Interrupt func() <-chan struct{}
}

// errInterrupted reports a Ctrl-C that could not be passed on.
var errInterrupted = errors.New("interrupted while the connection was lost")

// Run runs cmd to its end. If one of the caller's streams fails, the command is
// stopped, and the error is that stream's with the kind [envs.ErrCallback].
//
// Nothing can interrupt a call on a standard stream, so Run does not wait for a
// blocked Read, nor for a blocked Write once the command has been cancelled.
func Run(ctx context.Context, env envs.Processes, cmd envs.Command, opts Options) (envs.Exit, error) {
	var signaller sync.WaitGroup
	defer signaller.Wait()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)

	var link *resume.Monitor
	if connection, ok := env.(io.Closer); ok {
		link = resume.MonitorOf(connection)
	}
	var start envs.StartOptions
	console := Console{
		Stdin:      opts.Stdin,
		Stdout:     opts.Stdout,
		Detach:     DetachTilde(),
		DetachHint: "Enter ~. leaves",
		Link:       link,
	}
	if opts.Terminal {
		start.Terminal = new(console.Size())
		start.TerminalSettings = console.Settings()
		cmd.Env = withTERM(cmd.Env)
	}
	process, err := env.Start(ctx, cmd, start)
	if err != nil {
		return envs.Exit{Code: -1}, err
	}
	var interrupt <-chan struct{}
	if opts.Interrupt != nil {
		interrupt = opts.Interrupt()
	}
	signaller.Go(func() {
		select {
		case <-interrupt:
			if !passInterrupt(ctx, process, link) {
				cancel(errInterrupted)
			}
		case <-ctx.Done():
		}
	})

	if opts.Terminal && console.HasBanner() {
		unmute := link.Mute()
		defer unmute()
	}
	if !opts.Terminal {
		input, release := Input(ctx, opts.Stdin, link)
		defer release()
		opts.Stdin = input
		connect(ctx, cancel, process, opts)
	} else if err := Attach(ctx, console, process); err != nil {
		cancel(err)
	}

	process.Stdout().Close()
	process.Stderr().Close()
	exit, err := process.Wait()
	if ctx.Err() != nil {
		return envs.Exit{Code: -1}, explainLeaving(context.Cause(ctx), link)
	}
	return exit, err
}

// passInterrupt sends the command INT, and reports false if an outage is in the way.
func passInterrupt(ctx context.Context, process envs.Process, link *resume.Monitor) bool {
	whileUp, cancel := link.WhileUp(ctx)
	defer cancel()
	err := process.Signal(whileUp, envs.SignalINT) // Wait reports any other failure.
	return err == nil || whileUp.Err() == nil
}

// explainLeaving says what becomes of a command that the user has left during an outage.
func explainLeaving(cause error, link *resume.Monitor) error {
	status, _ := link.Status()
	if errors.Is(cause, errInterrupted) || errors.Is(cause, ErrDetached) && status.Down {
		return hint.With(cause, "the command runs on until the host can be told, or gives up waiting")
	}
	return cause
}

// withTERM adds this process's TERM, if it has one, to variables that lack it.
func withTERM(own map[string]string) map[string]string {
	variables := map[string]string{}
	if name := os.Getenv("TERM"); name != "" {
		variables["TERM"] = name
	}
	maps.Copy(variables, own)
	return variables
}

// connect serves a command's pipes until its output ends or ctx is done.
func connect(ctx context.Context, cancel context.CancelCauseFunc, process envs.Process, opts Options) {
	go func() {
		if err := feed(process.Stdin(), opts.Stdin); err != nil {
			cancel(streamError(err))
		}
	}()
	drained := make(chan struct{}, 2)
	drain := func(w io.Writer, r io.Reader) {
		// Wait reports whatever makes a read fail.
		if _, err := pump(w, r); err != nil {
			cancel(streamError(err))
		}
		drained <- struct{}{}
	}
	go drain(opts.Stdout, process.Stdout())
	go drain(opts.Stderr, process.Stderr())
	for range cap(drained) {
		select {
		case <-drained:
		case <-ctx.Done():
		}
	}
}

// feed passes input on. It sends no EOF after a failed read, or the command would take
// part of its input for all of it.
func feed(stdin io.WriteCloser, input io.Reader) error {
	if input != nil {
		// A failed write only means that the command has stopped reading, and
		// EBADF is nohup's way to give no input.
		if err, _ := pump(stdin, input); err != nil && !errors.Is(err, syscall.EBADF) {
			return err
		}
	}
	stdin.Close()
	return nil
}

func streamError(err error) error { return &envs.Error{Kind: envs.ErrCallback, Err: err} }

// pump is io.Copy that says which side failed.
func pump(w io.Writer, r io.Reader) (readErr, writeErr error) {
	sink := &watchedWriter{w: w}
	// The wrapper hides os.File's WriteTo, which would copy in small pieces.
	_, err := io.CopyBuffer(sink, struct{ io.Reader }{r}, make([]byte, 256<<10))
	if sink.err != nil {
		return nil, sink.err
	}
	return err, nil
}

type watchedWriter struct {
	w   io.Writer
	err error
}

func (w *watchedWriter) Write(p []byte) (n int, err error) {
	n, w.err = w.w.Write(p)
	return n, w.err
}
