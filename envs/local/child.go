package local

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/envs/internal/terminal"
	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/proc"
)

// stdio says how a command's standard streams are connected.
type stdio struct {
	// stdin asks for a pipe; without one the command reads the null device.
	stdin bool
	// A nil stderr shares stdout's pipe. Each is closed after its last byte.
	stdout, stderr io.WriteCloser
	// terminal, unless nil, asks for a terminal in place of all pipes. Its output goes to stdout.
	terminal *envs.TerminalSize
	// settings are those of the terminal.
	settings string
	// preface is delivered before the command's stderr, wherever that goes.
	preface string
}

// child is a started command. Its owner must call finish.
type child struct {
	leader *proc.Leader
	// A command has at most one of stdin and terminal.
	stdin    *os.File
	terminal *proc.Pty
	pumps    []*pump
}

var unknownExit = envs.Exit{Code: -1}

// spawn starts a command, and delivers its output until ctx is done.
func (m *machine) spawn(ctx context.Context, spec proc.Spec, streams stdio) (*child, error) {
	c := new(child)
	childEnds, err := c.connect(streams)
	if err == nil {
		spec.Files = childEnds
		spec.Terminal = c.terminal
		spec.Env = c.terminal.Announce(spec.Env)
		c.leader, err = proc.Start(spec)
	}
	for _, file := range childEnds {
		file.Close()
	}
	if err != nil {
		c.stdin.Close()
		for _, p := range c.pumps {
			p.source.Close()
		}
		return nil, spawnFailure(spec, err)
	}

	c.pumps[len(c.pumps)-1].preface = streams.preface
	if c.terminal != nil {
		c.pumps[0].preface = strings.ReplaceAll(streams.preface, "\n", "\r\n")
	}
	for _, p := range c.pumps {
		p.start(ctx, m)
	}
	return c, nil
}

// connect makes the pipes and returns the command's ends, also on failure.
func (c *child) connect(streams stdio) (childEnds []*os.File, err error) {
	if streams.terminal != nil {
		return nil, c.connectTerminal(*streams.terminal, streams.settings, streams.stdout)
	}
	var input *os.File
	if streams.stdin {
		c.stdin, input, err = proc.InputPipe()
	} else {
		input, err = os.Open(os.DevNull)
	}
	if err != nil {
		return nil, err
	}
	childEnds = append(childEnds, input)

	for _, sink := range []io.WriteCloser{streams.stdout, streams.stderr} {
		if sink == nil {
			stdout := childEnds[1] // Only stderr can lack a sink, and it then shares this pipe.
			return append(childEnds, stdout), nil
		}
		readEnd, output, err := proc.OutputPipe()
		if err != nil {
			return childEnds, err
		}
		childEnds = append(childEnds, output)
		c.pumps = append(c.pumps, &pump{source: &outputPipe{file: readEnd}, sink: sink})
	}
	return childEnds, nil
}

func (c *child) connectTerminal(size envs.TerminalSize, settings string, sink io.WriteCloser) (err error) {
	rows, cols := terminal.Dimensions(size)
	c.terminal, err = proc.OpenPty(rows, cols, settings)
	if err != nil {
		// The cause is not wrapped, or its ErrNotFound would say that the program is missing.
		return hint.With(fmt.Errorf("cannot open a terminal: %v", err), terminalHint)
	}
	c.pumps = []*pump{{source: c.terminal, sink: sink}}
	return nil
}

// withTimeout returns ctx bounded by a command's timeout, if it has one.
func withTimeout(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	if timeout <= 0 {
		return ctx, func() {}
	}
	return context.WithTimeoutCause(ctx, timeout, fmt.Errorf("timed out after %v", timeout))
}

// finish waits for the command, and stops it if ctx is done first. It then waits for
// the delivery of the output, which ctx does not cut short: only the context of spawn does.
func (c *child) finish(ctx context.Context) (envs.Exit, error) {
	exit, err := c.waitOrStop(ctx)

	c.stdin.Close()
	for _, p := range c.pumps {
		p.source.Drain()
	}
	for _, p := range c.pumps {
		interrupted := <-p.delivered
		if interrupted == nil {
			continue
		}
		exit = unknownExit
		if err == nil {
			err = interrupted
		}
	}
	return exit, err
}

// waitOrStop returns how the command ended and, if it had to be stopped, why.
func (c *child) waitOrStop(ctx context.Context) (envs.Exit, error) {
	var reason error
	select {
	case <-c.leader.Exited():
	case <-ctx.Done():
		reason = fault.Done(ctx)
		if stopped := c.leader.Stop(); !stopped {
			go c.leader.Reap() // It must not stay a zombie if it does end.
			return unknownExit, fault.New(envs.KindOf(reason),
				"%w, but process %d cannot be stopped and may still run", reason, c.leader.ID())
		}
	}
	code, signal := c.leader.Reap()
	return envs.Exit{Code: code, Signal: envs.Signal(signal)}, reason
}
