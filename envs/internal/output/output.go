// Package output routes a command's output as envs.ExecOptions asks.
package output

import (
	"io"
	"sync"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/internal/text"
)

const (
	maxKept = 256 << 20
	maxTail = 1 << 20
)

// Router takes both outputs of one command. It is safe for concurrent use.
type Router struct {
	mu             sync.Mutex
	onOutput       func(envs.Stream, []byte) error
	tail           envs.Tail
	stdout, stderr route
}

type route struct {
	writer io.Writer
	kept   []byte
	total  int64
}

// New returns a Router for the writers, callback and tail in opts.
func New(opts envs.ExecOptions) (*Router, error) {
	tail := opts.Tail
	if tail.Bytes < 0 || tail.Bytes > maxTail || tail.Lines < 0 {
		return nil, fault.New(envs.ErrInvalid, "a tail holds 0 to %d bytes, and 0 or more lines", maxTail)
	}
	if tail.Lines > 0 && tail.Bytes == 0 {
		tail.Bytes = maxTail
	}
	return &Router{
		onOutput: opts.OnOutput,
		tail:     tail,
		stdout:   route{writer: opts.Stdout},
		stderr:   route{writer: opts.Stderr},
	}, nil
}

// Deliver passes on one piece of output.
func (r *Router) Deliver(stream envs.Stream, data []byte) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	to := &r.stdout
	if stream == envs.Stderr {
		to = &r.stderr
	}
	switch {
	case r.tail.Bytes > 0:
		to.total += int64(len(data))
		to.kept = append(to.kept, data...)
		// Keep one byte more than the tail, so that Result can tell that the start was cut off.
		if keep := r.tail.Bytes + 1; len(to.kept) > 2*keep {
			to.kept = append(to.kept[:0], to.kept[len(to.kept)-keep:]...)
		}
	case to.writer == nil && r.onOutput == nil:
		if len(to.kept)+len(data) > maxKept {
			return fault.New(envs.ErrTooLarge, "%s is over %d MiB: stream it, or keep only a tail", stream, maxKept>>20)
		}
		to.total += int64(len(data))
		to.kept = append(to.kept, data...)
	}
	if to.writer != nil {
		if _, err := (fault.CallerWriter{W: to.writer}).Write(data); err != nil {
			return err
		}
	}
	if r.onOutput != nil {
		return fault.Callback(r.onOutput(stream, data))
	}
	return nil
}

// Result returns exit together with the output that was kept.
func (r *Router) Result(exit envs.Exit) envs.Result {
	r.mu.Lock()
	defer r.mu.Unlock()
	stdout := text.Tail(r.stdout.kept, r.tail.Bytes, r.tail.Lines)
	stderr := text.Tail(r.stderr.kept, r.tail.Bytes, r.tail.Lines)
	return envs.Result{
		Exit:          exit,
		Stdout:        stdout,
		StdoutDropped: r.stdout.total - int64(len(stdout)),
		Stderr:        stderr,
		StderrDropped: r.stderr.total - int64(len(stderr)),
	}
}

// Subject names a command in an error.
func Subject(cmd envs.Command) string {
	if len(cmd.Argv) > 0 {
		return cmd.Argv[0]
	}
	return "script"
}
