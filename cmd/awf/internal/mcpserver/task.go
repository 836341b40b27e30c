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
func report(ctx context.Context, s envs.TaskSnapshot, head bool) string {
	shown, used := fit(s.Output, text.Tail, sizeOf(ctx).pageBytes, pageLines)
	start, end := s.Next-int64(used), s.Next
	if head {
		shown, used = fit(s.Output, text.Head, sizeOf(ctx).pageBytes, pageLines)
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
	p := newPage(ctx)
	for _, t := range slices.Backward(tasks) {
		p.add(fmt.Sprintf("%s\t%s\t%s", t.ID, status(t), text.Escape(t.Label)))
	}
	return p.end("No tasks. Start one with bash_bg.",
		"There are older ones. Clear finished ones with task_discard."), err
}

type taskRef struct {
	place
	ID string `json:"id" jsonschema:"a task's id or label"`
}

// agentTasks lists only the tasks that the tools have started.
type agentTasks struct{ envs.Tasks }

func (t agentTasks) ListTasks(ctx context.Context, _ string) ([]envs.Task, error) {
	return t.Tasks.ListTasks(ctx, owner)
}

// findTask is [envs.FindTask], except that the agent's own tasks come first. Otherwise an agent that
// stops its "server" could stop the user's.
func findTask(ctx context.Context, env envs.Tasks, name string) (string, error) {
	id, err := envs.FindTask(ctx, agentTasks{env}, name)
	if envs.KindOf(err) == envs.ErrNotFound {
		return envs.FindTask(ctx, env, name)
	}
	return id, err
}

type outputInput struct {
	taskRef
	From  *int64       `json:"from,omitempty" jsonschema:"the byte to start at; by default the end is shown"`
	Wait  milliseconds `json:"wait_ms,omitempty" jsonschema:"wait this long for the end, or for until; at most 45000"`
	Until string       `json:"until,omitempty" jsonschema:"wait for a line that matches this regular expression"`
}

func (s *server) taskOutput(ctx context.Context, env envs.ExecutionEnv, in outputInput) (mcp.Content, error) {
	if result, ok := s.lateEnds.results.Load(in.ID); ok {
		return say("%s", result), nil
	}
	id, err := findTask(ctx, env, in.ID)
	if err != nil {
		return nil, err
	}
	opts := envs.TaskOutputOptions{Wait: min(in.Wait.duration(), timeLeft(ctx)), Until: in.Until}
	if in.From != nil {
		opts.From = *in.From
		opts.Head = true
	}
	if opts.Until != "" && opts.Wait == 0 {
		opts.Wait = timeLeft(ctx)
	}

	snapshot, err := env.TaskOutput(ctx, id, opts)
	if err != nil {
		return nil, err
	}
	if snapshot.State == envs.TaskDone && snapshot.Owner == owner && !s.ReadOnly {
		_ = env.Acknowledge(ctx, id) // at worst the agent is told twice
	}

	result := report(ctx, snapshot, opts.Head)
	if snapshot.Matched {
		result += "\n[A line matched.]"
	} else if in.Until != "" {
		result += "\n[No line matched.]"
	}
	if in.Wait.duration() > callLimit && snapshot.State != envs.TaskDone && !snapshot.Matched {
		result += "\n[A call waits for at most 45 s. Repeat it to wait longer.]"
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
	id, err := findTask(ctx, env, in.ID)
	if err != nil {
		return nil, err
	}
	err = env.TaskInput(ctx, id, envs.TaskInput{Data: []byte(in.Content), EOF: in.EOF})
	return say("Wrote %d bytes. See the effect with task_output.", len(in.Content)), err
}

func stopTask(ctx context.Context, env envs.ExecutionEnv, in taskRef) (mcp.Content, error) {
	id, err := findTask(ctx, env, in.ID)
	if err != nil {
		return nil, err
	}
	task, err := env.StopTask(ctx, id)
	return say("Task %s: %s.", id, status(task)), err
}

func discardTask(ctx context.Context, env envs.ExecutionEnv, in taskRef) (mcp.Content, error) {
	id, err := findTask(ctx, env, in.ID)
	if err != nil {
		return nil, err
	}
	err = env.DiscardTask(ctx, id, envs.DiscardTaskOptions{})
	return say("Task %s is discarded.", id), err
}
