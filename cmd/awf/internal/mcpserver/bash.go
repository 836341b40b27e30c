package mcpserver

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/text"
)

const (
	// owner is the owner of every task that a tool starts.
	owner = "mcp"
	// tidyLimit bounds the calls that a result does not depend on.
	tidyLimit = 3 * time.Second
)

var errEmptyCommand = errors.New("command is empty; give a bash command")

// milliseconds is a duration in a tool's input.
type milliseconds uint64

// duration converts m, and caps it where it would overflow.
func (m milliseconds) duration() time.Duration {
	return time.Duration(min(m, math.MaxInt64/milliseconds(time.Millisecond))) * time.Millisecond
}

// script is the part of an input that says what to run.
type script struct {
	place
	Command string `json:"command"`
	Dir     string `json:"cwd,omitempty"`
}

func (s script) spec() envs.TaskSpec {
	return envs.TaskSpec{
		Command: envs.Command{Script: s.Command, Dir: s.Dir, Login: true},
		Label:   text.Label(s.Command),
		Owner:   owner,
		Key:     rand.Text(),
	}
}

type bashInput struct {
	script
	Timeout milliseconds `json:"timeout_ms,omitempty" jsonschema:"kill it after this long; by default never"`
}

// bash runs a command in the foreground, from where it goes on as a task if it takes long.
func (s *server) bash(ctx context.Context, env envs.ExecutionEnv, in bashInput) (mcp.Content, error) {
	if strings.TrimSpace(in.Command) == "" {
		return nil, errEmptyCommand
	}
	spec := in.spec()
	spec.Key = ""
	spec.Command.Timeout = in.Timeout.duration()
	size := sizeOf(ctx).pageBytes
	spec.Foreground = &envs.Foreground{Wait: timeLeft(ctx), MaxBytes: size, MaxLines: pageLines}
	task, err := s.runInForeground(ctx, in.Env, env, spec)
	if err != nil {
		return nil, err
	}
	snapshot := snapshotOf(task)
	if task.State != envs.TaskDone {
		return say("%s", report(ctx, snapshot, false)), nil
	}

	shown, used := fit(snapshot.Output, text.Tail, size, pageLines)
	switch {
	case int64(used) == snapshot.Next:
	case task.LogPath == "":
		shown += fmt.Sprintf("\n[This is the end of %d bytes. The machine cannot keep a log: "+
			"to see the rest, redirect the output to a file]", snapshot.Next)
	default:
		shown += fmt.Sprintf("\n[This is the end of %d bytes. For the rest, read or grep %s]",
			snapshot.Next, text.Escape(task.LogPath))
	}
	return say("%s", strings.TrimPrefix(shown+"\n["+status(task)+"]", "\n")), nil
}

type backgroundInput struct {
	script
	Label    string       `json:"label,omitempty" jsonschema:"a short name"`
	Wait     milliseconds `json:"wait_ms,omitempty" jsonschema:"wait this long for it to end, at most 45000"`
	Terminal bool         `json:"pty,omitempty" jsonschema:"run it on a terminal"`
}

func (s *server) bashInBackground(ctx context.Context, env envs.ExecutionEnv, in backgroundInput) (mcp.Content, error) {
	spec := in.spec()
	spec.Label = cmp.Or(in.Label, spec.Label)
	if in.Terminal {
		spec.Terminal = &envs.TerminalSize{}
	}
	// The wait is capped because a client that gives up cancels the call, which stops the task.
	snapshot, err := s.runTask(ctx, env, spec, min(in.Wait.duration(), timeLeft(ctx)))
	return say("%s", report(ctx, snapshot, false)), err
}

// runTask starts a task and waits for at most wait. Meanwhile no other call reports the
// task's end as a notification, since this one is about to return it.
func (s *server) runTask(
	ctx context.Context, env envs.Tasks, spec envs.TaskSpec, wait time.Duration,
) (envs.TaskSnapshot, error) {
	if strings.TrimSpace(spec.Command.Script) == "" {
		return envs.TaskSnapshot{}, errEmptyCommand
	}
	s.awaited.Store(spec.Key, nil)
	defer s.awaited.Delete(spec.Key)
	return envs.RunTask(ctx, sparedTasks{Tasks: env, call: ctx}, spec, wait)
}
