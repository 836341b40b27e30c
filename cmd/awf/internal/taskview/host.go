// Package taskview shows a machine's tasks to the user of the command line, across
// lost connections.
package taskview

import (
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
	"github.com/awf/awf/internal/resume"
	"github.com/awf/awf/internal/text"
)

// Host is a target whose tasks a command works on.
type Host struct {
	*cli.Call
	// Target is what output calls the host. Address is what a command line that is suggested calls it,
	// which differs for a host of an inventory.
	Target, Address string
	Link            *redial.Link[envs.ExecutionEnv]
}

// Once connects if need be and makes a call. It does not repeat the call if the
// connection is lost.
func (h *Host) Once(ctx context.Context, call func(envs.ExecutionEnv) error) error {
	env, err := h.Link.Conn(ctx)
	if err != nil {
		return foreground.Unreachable(err)
	}
	return foreground.OnHost(h.Target, call(env))
}

// Persist makes a call, and makes it again after each lost connection.
func (h *Host) Persist(ctx context.Context, call func(envs.ExecutionEnv) error) error {
	return foreground.OnHost(h.Target, h.Link.Retry(ctx, call))
}

// Find returns the id of the task that name stands for, as [envs.FindTask] does.
func (h *Host) Find(ctx context.Context, name string) (id string, err error) {
	err = h.Once(ctx, func(env envs.ExecutionEnv) error {
		id, err = envs.FindTask(ctx, env, name)
		return err
	})
	if envs.KindOf(err) == envs.ErrNotFound {
		err = hint.With(err, "see them with: awf task list %s", text.Quote(h.Address))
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
	}
	if s.ID == "" {
		return err
	}

	// The task exists, so its id is printed even if the wait for it failed.
	if s.Warning != "" {
		h.say("warning: %s", s.Warning)
	}
	var printErr error
	if asJSON {
		printErr = h.PrintJSON(h.SnapshotJSON(s))
	} else {
		printErr = h.printStarted(s, err == nil && wait > 0)
	}
	if printErr != nil {
		return printErr
	}

	if err != nil || wait == 0 || s.State != envs.TaskDone {
		return err
	}
	return foreground.TaskStatus(h.Target, s.Task)
}

// printStarted prints a new task's id. If the task was waited for, it also prints the
// output so far, on stderr.
func (h *Host) printStarted(s envs.TaskSnapshot, waited bool) error {
	if _, err := fmt.Fprintln(h.Stdout, text.Escape(s.ID)); err != nil {
		return fmt.Errorf("task %s has started, but its id cannot be printed: %w", s.ID, err)
	}
	if s.State == envs.TaskQueued {
		h.say("queued: %s", s.Reason)
		return nil
	}
	if !waited {
		return nil
	}

	err := h.printTail(h.Stderr, s)
	if s.State != envs.TaskDone {
		h.say("still running; wait for it with: awf task wait %s", text.Quote(h.Address, s.ID))
	}
	return err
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
		if err != nil {
			return err
		}
		next = s.Next
		return h.printTail(h.Stdout, s)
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

// Read writes a task's output to w, and returns the task's last state. After a lost
// connection it goes on where it stopped, so every byte is written once.
func (h *Host) Read(ctx context.Context, id string, opts envs.ReadTaskOptions, w io.Writer) (envs.Task, error) {
	var task envs.Task
	err := h.Persist(ctx, func(env envs.ExecutionEnv) (err error) {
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

// Feed passes all of r to a task. With eof it then closes the task's input.
func Feed(ctx context.Context, env envs.ExecutionEnv, id string, r io.Reader, eof bool) error {
	r, release := foreground.Input(ctx, r, resume.MonitorOf(env))
	defer release()
	chunks := cli.Interruptible(ctx, r)
	defer chunks.Close()

	buf := make([]byte, 64<<10)
	for first := true; ; first = false {
		n, err := chunks.Read(buf)
		ended := err == io.EOF
		if err != nil && !ended {
			return err
		}
		// Even empty input is sent once, so that a task which takes none is reported.
		if ended && !eof && !first {
			return nil
		}
		if err := env.TaskInput(ctx, id, envs.TaskInput{Data: buf[:n], EOF: eof && ended}); err != nil {
			return err
		}
		if ended {
			return nil
		}
	}
}

// say prints a notice about the target on stderr.
func (h *Host) say(format string, args ...any) {
	fmt.Fprintf(cli.Lines(h.Stderr), "awf: %s: %s\n", h.Target, text.Escape(fmt.Sprintf(format, args...)))
}
