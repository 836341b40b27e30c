// Package taskview shows a machine's tasks to the user of the command line, across
// lost connections.
package taskview

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/foreground"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/redial"
	"github.com/awf/awf/internal/text"
)

// Host is a target whose tasks a command works on.
type Host struct {
	*cli.Call
	Target string
	Link   *redial.Link[envs.ExecutionEnv]
}

// Once makes a call that must not be repeated.
func (h *Host) Once(ctx context.Context, call func(envs.ExecutionEnv) error) error {
	env, err := h.Link.Conn(ctx)
	if err != nil {
		return foreground.Unreachable(err)
	}
	return foreground.OnHost(h.Target, call(env))
}

// Persist makes a call again after each lost connection.
func (h *Host) Persist(ctx context.Context, call func(envs.ExecutionEnv) error) error {
	return foreground.OnHost(h.Target, h.Link.Retry(ctx, call))
}

// Find returns the id of the task that the user means.
func (h *Host) Find(ctx context.Context, name string) (id string, err error) {
	err = h.Once(ctx, func(env envs.ExecutionEnv) error {
		id, err = envs.FindTask(ctx, env, name)
		return err
	})
	if envs.KindOf(err) == envs.ErrNotFound {
		err = hint.With(err, "see them with: awf task list %s", text.Quote(h.Target))
	}
	return id, err
}

// Start starts a task, prints its id, and waits for at most wait.
func (h *Host) Start(ctx context.Context, spec envs.TaskSpec, wait time.Duration, asJSON bool) error {
	var s envs.TaskSnapshot
	err := h.Once(ctx, func(env envs.ExecutionEnv) (err error) {
		s, err = envs.RunTask(ctx, env, spec, wait)
		return err
	})
	if s.ID == "" && envs.KindOf(err) == envs.ErrConnectionLost {
		return hint.With(err, "the task may have started: see awf task list; with --key a start is safe to repeat")
	} else if s.ID == "" {
		return err
	}
	if s.Warning != "" {
		h.say("warning: %s", s.Warning)
	}
	if asJSON {
		err = cmp.Or(h.PrintJSON(h.SnapshotJSON(s)), err)
	} else if _, printErr := fmt.Fprintln(h.Stdout, text.Escape(s.ID)); printErr != nil {
		return fmt.Errorf("task %s has started, but its id cannot be printed: %w", s.ID, printErr)
	} else if s.State == envs.TaskQueued {
		h.say("queued: %s", s.Reason)
	} else if err == nil && wait > 0 {
		if err = h.printTail(h.Stderr, s); s.State != envs.TaskDone {
			h.say("still running; wait for it with: awf task wait %s", text.Quote(h.Target, s.ID))
		}
	}
	if err != nil || wait == 0 || s.State != envs.TaskDone {
		return err
	}
	return foreground.TaskStatus(h.Target, s.Task)
}

// Wait returns a task once it has ended.
func (h *Host) Wait(ctx context.Context, id string) (task envs.Task, err error) {
	err = h.Persist(ctx, func(env envs.ExecutionEnv) error {
		s, err := env.TaskOutput(ctx, id, envs.TaskOutputOptions{Wait: math.MaxInt64})
		task = s.Task
		return err
	})
	return task, err
}

// Tail prints the end of a task's output, and returns the offset after it.
func (h *Host) Tail(ctx context.Context, id string) (next int64, err error) {
	err = h.Once(ctx, func(env envs.ExecutionEnv) error {
		s, err := env.TaskOutput(ctx, id, envs.TaskOutputOptions{})
		if next = s.Next; err == nil {
			err = h.printTail(h.Stdout, s)
		}
		return err
	})
	return next, err
}

func (h *Host) printTail(w io.Writer, s envs.TaskSnapshot) error {
	if s.Truncated {
		h.say("%d earlier bytes are not shown; awf task output --all prints them", s.Offset)
	}
	_, err := w.Write(s.Output)
	return err
}

// Read writes a task's output to w, every byte once, whatever becomes of connections.
func (h *Host) Read(ctx context.Context, id string, opts envs.ReadTaskOptions, w io.Writer) (task envs.Task, err error) {
	err = h.Persist(ctx, func(env envs.ExecutionEnv) error {
		task, err = env.ReadTask(ctx, id, opts, func(offset int64, data []byte) error {
			if offset > opts.From {
				h.say("%d bytes at offset %d were dropped at the log's cap", offset-opts.From, opts.From)
			}
			opts.From = offset + int64(len(data))
			_, err := w.Write(data)
			return err
		})
		return err
	})
	return task, err
}

// Feed passes all of r to a task.
func Feed(ctx context.Context, env envs.Tasks, id string, r io.Reader, eof bool) error {
	chunks := cli.Interruptible(ctx, r)
	defer chunks.Close()
	for buf, first := make([]byte, 64<<10), true; ; first = false {
		n, err := chunks.Read(buf)
		if err != nil && err != io.EOF {
			return err
		} else if err == io.EOF && !eof && !first {
			return nil
		}
		if sendErr := env.TaskInput(ctx, id, envs.TaskInput{Data: buf[:n], EOF: eof && err != nil}); sendErr != nil || err != nil {
			return sendErr
		}
	}
}

func (h *Host) say(format string, args ...any) {
	fmt.Fprintf(cli.Lines(h.Stderr), "awf: %s: %s\n", h.Target, text.Escape(fmt.Sprintf(format, args...)))
}
