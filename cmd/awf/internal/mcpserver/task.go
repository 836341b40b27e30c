package mcpserver

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/text"
)

// status says how a task is doing.
func status(t envs.Task) string {
	words := string(t.State)
	switch {
	case t.State != envs.TaskDone:
	case t.Outcome != envs.TaskSucceeded && t.Outcome != envs.TaskFailed:
		words = string(t.Outcome)
	case t.Exit.Signal != "":
		words = "killed by " + string(t.Exit.Signal)
	case t.Exit.Code >= 0:
		words = fmt.Sprint("exit code ", t.Exit.Code)
	default:
		words = string(t.Outcome)
	}
	if t.Reason != "" {
		words += ": " + text.Escape(t.Reason)
	}
	return words
}

// report returns a page of a snapshot's output, followed by the task's state and how to
// get more. The page is the end of the output, or with head its start.
func report(s envs.TaskSnapshot, head bool) string {
	shown, used := fit(s.Output, text.Tail, pageBytes, pageLines)
	start, end := s.Next-int64(used), s.Next
	if head {
		shown, used = fit(s.Output, text.Head, pageBytes, pageLines)
		start, end = s.Offset, s.Offset+int64(used)
	}

	notes := fmt.Sprintf("[Task %s: %s. Output bytes %d-%d of %d.",
		s.ID, status(s.Task), start, end, max(s.OutputSize, end))
	if start > 0 && !head {
		notes += " For earlier output, call task_output with from=0."
	}
	if s.State != envs.TaskDone || end < s.OutputSize {
		notes += fmt.Sprintf(" For later output, call task_output with from=%d.", end)
	}
	if s.Warning != "" {
		notes += " Warning: " + text.Escape(s.Warning)
	}
	return strings.TrimPrefix(shown+"\n"+notes+"]", "\n")
}

func listTasks(ctx context.Context, env envs.ExecutionEnv, _ place) (mcp.Content, error) {
	tasks, err := env.ListTasks(ctx, owner)
	var p page
	for _, t := range slices.Backward(tasks) {
		p.add(fmt.Sprintf("%s\t%s\t%s", t.ID, status(t), text.Escape(t.Label)))
	}
	return p.end("No tasks. Start one with bash_bg.",
		"There are older ones. Clear finished ones with task_discard."), err
}

type taskRef struct {
	place
	ID string `json:"id"`
}

type outputInput struct {
	taskRef
	From  *int64       `json:"from,omitempty" jsonschema:"the byte to start at; by default the end is shown"`
	Wait  milliseconds `json:"wait_ms,omitempty" jsonschema:"wait this long for the end, or for until"`
	Until string       `json:"until,omitempty" jsonschema:"wait for a line that matches this regular expression"`
}

func (s *server) taskOutput(ctx context.Context, env envs.ExecutionEnv, in outputInput) (mcp.Content, error) {
	opts := envs.TaskOutputOptions{Wait: in.Wait.duration(), Until: in.Until}
	if in.From != nil {
		opts.From = *in.From
		opts.Head = true
	}
	if opts.Until != "" && opts.Wait == 0 {
		opts.Wait = timeLeft(ctx)
	}

	snapshot, err := env.TaskOutput(ctx, in.ID, opts)
	if err != nil {
		return nil, err
	}
	if snapshot.State == envs.TaskDone && snapshot.Owner == owner && !s.ReadOnly {
		_ = env.Acknowledge(ctx, in.ID) // at worst the agent is told twice
	}

	result := report(snapshot, opts.Head)
	if snapshot.Matched {
		result += "\n[A line matched.]"
	} else if in.Until != "" {
		result += "\n[No line matched.]"
	}
	return say("%s", result), nil
}

type feedInput struct {
	taskRef
	Content string `json:"content,omitempty"`
	EOF     bool   `json:"eof,omitempty" jsonschema:"then close its input"`
}

func taskInput(ctx context.Context, env envs.ExecutionEnv, in feedInput) (mcp.Content, error) {
	ctx, cancel := context.WithTimeout(ctx, timeLeft(ctx))
	defer cancel()
	err := env.TaskInput(ctx, in.ID, envs.TaskInput{Data: []byte(in.Content), EOF: in.EOF})
	return say("Wrote %d bytes. See the effect with task_output.", len(in.Content)), err
}

func stopTask(ctx context.Context, env envs.ExecutionEnv, in taskRef) (mcp.Content, error) {
	task, err := env.StopTask(ctx, in.ID)
	return say("Task %s: %s.", in.ID, status(task)), err
}

func discardTask(ctx context.Context, env envs.ExecutionEnv, in taskRef) (mcp.Content, error) {
	err := env.DiscardTask(ctx, in.ID, envs.DiscardTaskOptions{})
	return say("Task %s is discarded.", in.ID), err
}
