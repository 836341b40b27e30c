package local

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/envs/internal/terminal"
	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/proc"
)

// plumbing says how a command's standard streams are connected.
type plumbing struct {
	// stdin asks for a pipe; without one the command reads the null device.
	stdin bool
	// A nil stderr shares stdout's pipe. Each is closed after its last byte.
	stdout, stderr io.WriteCloser
	// terminal, unless nil, asks for one in place of all pipes. It feeds stdout.
	terminal *envs.TerminalSize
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

func (m *machine) spawn(ctx context.Context, spec proc.Spec, streams plumbing) (*child, error) {
	c := new(child)
	theirs, err := c.connect(streams)
	if err == nil {
		spec.Files, spec.Terminal = theirs, c.terminal
		c.leader, err = proc.Start(spec)
	}
	for _, file := range theirs {
		file.Close()
	}
	if err != nil {
		c.stdin.Close()
		for _, p := range c.pumps {
			p.source.Close()
		}
		return nil, spawnFailure(spec, err)
	}
	for _, p := range c.pumps {
		p.start(ctx, m)
	}
	return c, nil
}

// connect makes the pipes and returns the command's ends, also on failure.
func (c *child) connect(streams plumbing) (theirs []*os.File, err error) {
	if streams.terminal != nil {
		return nil, c.connectTerminal(*streams.terminal, streams.stdout)
	}
	var input *os.File
	if streams.stdin {
		input, c.stdin, err = os.Pipe()
	} else {
		input, err = os.Open(os.DevNull)
	}
	if err != nil {
		return nil, err
	}
	theirs = append(theirs, input)
	for _, sink := range []io.WriteCloser{streams.stdout, streams.stderr} {
		if sink == nil {
			return append(theirs, theirs[1]), nil
		}
		ours, output, err := os.Pipe()
		if err != nil {
			return theirs, err
		}
		theirs = append(theirs, output)
		c.pumps = append(c.pumps, &pump{source: &outputPipe{file: ours}, sink: sink})
	}
	return theirs, nil
}

func (c *child) connectTerminal(size envs.TerminalSize, sink io.WriteCloser) (err error) {
	if c.terminal, err = proc.OpenPty(terminal.Dimensions(size)); err != nil {
		// Not wrapped: a spawn_error that is also not_found means the program.
		return hint.With(fmt.Errorf("cannot open a terminal: %v", err), "the machine needs /dev/pts mounted and a free pseudo-terminal")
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

// finish waits for the command, stopping it if limited is done first, and then
// for the delivery of its output, which only the context of spawn cuts short.
func (c *child) finish(limited context.Context) (exit envs.Exit, err error) {
	select {
	case <-c.leader.Exited():
	case <-limited.Done():
		err = fault.Done(limited)
	}
	if err == nil || c.leader.Stop() {
		code, signal := c.leader.Reap()
		exit = envs.Exit{Code: code, Signal: envs.Signal(signal)}
	} else {
		go c.leader.Reap() // whenever it does end
		exit, err = unknownExit, fault.New(envs.KindOf(err), "%w, but process %d cannot be stopped and may still run", err, c.leader.ID())
	}
	c.stdin.Close()
	for _, p := range c.pumps {
		p.source.Drain()
	}
	for _, p := range c.pumps {
		if cut := <-p.delivered; cut != nil {
			exit, err = unknownExit, cmp.Or(err, cut)
		}
	}
	return exit, err
}
