package mcpserver

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"path"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/hint"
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
	spec.Command.Timeout = in.Timeout.duration()
	spec.Foreground = &envs.Foreground{Wait: timeLeft(ctx), MaxBytes: sizeOf(ctx).pageBytes, MaxLines: pageLines}
	task, err := s.runInForeground(ctx, in.Env, env, spec)
	if err != nil {
		return nil, withAdviceOnSize(err)
	}
	if task.State != envs.TaskDone {
		s.host(in.Env).rescan()
		return say("%s", report(ctx, snapshotOf(task), false)), nil
	}
	return say("%s", reportFinished(ctx, task)+otherShellNote(env, task)), nil
}

// withAdviceOnSize replaces the usual advice on what is too large, which is to use bash.
func withAdviceOnSize(err error) error {
	if envs.KindOf(err) != envs.ErrTooLarge {
		return err
	}
	return hint.With(err, "Nothing has run. Put long content in a file with write.")
}

// otherShellNote says which shell a failed command ran in, if that is PowerShell or cmd.
func otherShellNote(env envs.ExecutionEnv, task envs.Task) string {
	if task.Outcome != envs.TaskFailed {
		return ""
	}
	info := env.Info()
	shell := path.Base(info.Shell)
	if info.OS != "windows" || shell == "bash.exe" {
		return ""
	}
	return "\n[This machine has no bash, so the command ran in " + text.Escape(shell) + "]"
}

// reportFinished returns the result of a command that has ended in the foreground.
func reportFinished(ctx context.Context, task envs.Task) string {
	snapshot := snapshotOf(task)
	shown, used := fit(snapshot.Output, text.Tail, sizeOf(ctx).pageBytes, pageLines)
	switch {
	case int64(used) == snapshot.Next:
	case task.LogPath == "":
		shown += fmt.Sprintf("\n[This is the end of %d bytes. The machine cannot keep a log: "+
			"to see the rest, redirect the output to a file]", snapshot.Next)
	default:
		shown += fmt.Sprintf("\n[This is the end of %d bytes. For the rest, read or grep %s]",
			snapshot.Next, text.Escape(task.LogPath))
	}
	return strings.TrimPrefix(shown+"\n["+status(task)+"]", "\n")
}

type backgroundInput struct {
	script
	Label    string       `json:"label,omitempty" jsonschema:"a short name"`
	Wait     milliseconds `json:"wait_ms,omitempty" jsonschema:"wait this long for it to end, at most 45000"`
	Terminal bool         `json:"pty,omitempty" jsonschema:"run it on a terminal"`
}

func (s *server) bashInBackground(ctx context.Context, env envs.ExecutionEnv, in backgroundInput) (mcp.Content, error) {
	if strings.TrimSpace(in.Command) == "" {
		return nil, errEmptyCommand
	}
	spec := in.spec()
	spec.Key = rand.Text()
	spec.Label = cmp.Or(in.Label, spec.Label)
	if in.Terminal {
		spec.Terminal = &envs.TerminalSize{}
	}

	// Meanwhile no other call reports the task's end as a notification, since this one is about to return it.
	s.awaited.Store(spec.Key, nil)
	// The wait is capped because a client that gives up cancels the call, which stops the task.
	wait := min(in.Wait.duration(), timeLeft(ctx))
	snapshot, err := envs.RunTask(ctx, sparedTasks{Tasks: env, call: ctx}, spec, wait)
	s.awaited.Delete(spec.Key)
	s.host(in.Env).rescan()
	return say("%s", report(ctx, snapshot, false)), withAdviceOnSize(err)
}
