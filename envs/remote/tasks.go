package remote

import (
	"context"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/envs/internal/memlimit"
	"github.com/awf/awf/envs/internal/wire"
)

// callTask is call for a method on the task with the given id.
func callTask[Options, Reply any](
	ctx context.Context, e *env, m wire.Method[wire.OnPath[Options], Reply], id string, opts Options,
) (Reply, error) {
	return call(ctx, e, m, id, wire.OnPath[Options]{Path: id, Options: opts})
}

func (e *env) Helper(ctx context.Context) (string, error) {
	return call(ctx, e, wire.Helper, "", wire.None{})
}

func (e *env) StartTask(ctx context.Context, spec envs.TaskSpec) (envs.Task, error) {
	spec.Command.Dir = e.ResolveDir(spec.Command.Dir)
	return call(ctx, e, wire.StartTask, "", spec)
}

func (e *env) ListTasks(ctx context.Context, owner string) (tasks []envs.Task, err error) {
	var budget memlimit.Budget
	_, err = callStreaming(ctx, e, wire.ListTasks, "", owner, func(ctx context.Context, c *wire.Call) error {
		return wire.EachItem(ctx, c.Stream(wire.Values), func(task envs.Task) error {
			err := budget.Spend(task.ID, task.Label, task.Owner, task.Key, task.Command, task.Dir,
				task.Reason, task.Warning, task.LogPath,
				string(task.State), string(task.Outcome), string(task.Exit.Signal))
			if err != nil {
				return fault.New(envs.ErrTooLarge, "there are too many tasks to list: prune them")
			}
			tasks = append(tasks, task)
			return nil
		})
	})
	return tasks, err
}

func (e *env) TaskOutput(ctx context.Context, id string, opts envs.TaskOutputOptions) (envs.TaskSnapshot, error) {
	return callTask(ctx, e, wire.TaskOutput, id, opts)
}

func (e *env) ReadTask(
	ctx context.Context, id string, opts envs.ReadTaskOptions, deliver func(int64, []byte) error,
) (envs.Task, error) {
	next := opts.From
	request := wire.OnPath[envs.ReadTaskOptions]{Path: id, Options: opts}
	return callStreaming(ctx, e, wire.ReadTask, id, request, func(ctx context.Context, c *wire.Call) error {
		return wire.Each(ctx, c.Stream(wire.Values), func(offset int64, data []byte) error {
			if offset < next {
				return errBadAnswer
			}
			next = offset + int64(len(data))
			return fault.Callback(deliver(offset, data))
		})
	})
}

func (e *env) TaskInput(ctx context.Context, id string, input envs.TaskInput) error {
	return fault.Input(ctx, func() error {
		return errorOf(callTask(ctx, e, wire.TaskInput, id, input))
	})
}

func (e *env) ResizeTask(ctx context.Context, id string, size envs.TerminalSize) error {
	return errorOf(callTask(ctx, e, wire.ResizeTask, id, size))
}

func (e *env) AttachTask(ctx context.Context, id string, size envs.TerminalSize) (envs.TaskScreen, error) {
	return callTask(ctx, e, wire.AttachTask, id, size)
}

func (e *env) StopTask(ctx context.Context, id string) (envs.Task, error) {
	return callTask(ctx, e, wire.StopTask, id, wire.None{})
}

func (e *env) DiscardTask(ctx context.Context, id string, opts envs.DiscardTaskOptions) error {
	return errorOf(callTask(ctx, e, wire.DiscardTask, id, opts))
}

func (e *env) PruneTasks(ctx context.Context, age time.Duration) (int, error) {
	return call(ctx, e, wire.PruneTasks, "", age)
}

func (e *env) Notifications(ctx context.Context, owner string) ([]envs.TaskSnapshot, error) {
	return call(ctx, e, wire.Notifications, "", owner)
}

func (e *env) Acknowledge(ctx context.Context, id string) error {
	return errorOf(callTask(ctx, e, wire.Acknowledge, id, wire.None{}))
}
