package local

import (
	"context"
	"io"
	"os"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/internal/session"
)

// plumbing says how a command's standard streams are connected.
type plumbing struct {
	// stdin asks for a pipe; without one the command reads the null device.
	stdin bool
	// A nil stderr shares stdout's pipe. Each is closed after its last byte.
	stdout, stderr io.WriteCloser
}

// child is a started command. Its owner must call finish.
type child struct {
	leader *session.Leader
	stdin  *os.File
	pumps  []*pump
}

var unknownExit = envs.Exit{Code: -1}

func (m *machine) spawn(ctx context.Context, spec session.Spec, streams plumbing) (*child, error) {
	c := new(child)
	theirs, err := c.connect(streams)
	if err == nil {
		spec.Files = theirs
		c.leader, err = session.Start(spec)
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
		c.pumps = append(c.pumps, &pump{source: ours, sink: sink})
	}
	return theirs, nil
}

// finish waits for the command, stopping it if ctx is done or the timeout (if
// any) passes first, and then for the delivery of its output.
func (c *child) finish(ctx context.Context, timeout time.Duration) (exit envs.Exit, err error) {
	var expired <-chan time.Time
	if timeout > 0 {
		expired = time.After(timeout)
	}
	select {
	case <-c.leader.Exited():
	case <-ctx.Done():
		err = fault.Done(ctx)
	case <-expired:
		err = fault.New(envs.ErrTimeout, "timed out after %v", timeout)
	}
	if err != nil {
		session.Stop(c.leader.ID())
	}
	code, signal := c.leader.Reap()
	c.stdin.Close()
	for _, p := range c.pumps {
		p.drain()
	}
	for _, p := range c.pumps {
		if cut := <-p.delivered; err == nil {
			err = cut
		}
	}
	if ctx.Err() != nil && err != nil {
		return unknownExit, err
	}
	return envs.Exit{Code: code, Signal: envs.Signal(signal)}, err
}
