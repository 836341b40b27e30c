package remote

import (
	"context"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/envs/internal/memlimit"
	"github.com/awf/awf/envs/internal/wire"
)

func askTask[Options, Reply any](ctx context.Context, e *env, m wire.Method[wire.OnPath[Options], Reply], id string, opts Options) (Reply, error) {
	return ask(ctx, e, m, id, wire.OnPath[Options]{Path: id, Options: opts})
}

func (e *env) Helper(ctx context.Context) (string, error) {
	return ask(ctx, e, wire.Helper, "", wire.None{})
}

func (e *env) StartTask(ctx context.Context, spec envs.TaskSpec) (envs.Task, error) {
	spec.Command.Dir = e.ResolveDir(spec.Command.Dir)
	return ask(ctx, e, wire.StartTask, "", spec)
}

func (e *env) ListTasks(ctx context.Context, owner string) (tasks []envs.Task, err error) {
	var budget memlimit.Budget
	_, err = converse(ctx, e, wire.ListTasks, "", owner, func(ctx context.Context, call *wire.Call) error {
		return wire.EachItem(ctx, call.Stream(wire.Events), func(task envs.Task) error {
			if budget.Spend(task.ID, task.Label, task.Owner, task.Key, task.Command, task.Dir, task.Reason, task.Warning, task.LogPath,
				string(task.State), string(task.Outcome), string(task.Exit.Signal)) != nil {
				return fault.New(envs.ErrTooLarge, "there are too many tasks to list: prune them")
			}
			tasks = append(tasks, task)
			return nil
		})
	})
	return tasks, err
}

func (e *env) TaskOutput(ctx context.Context, id string, opts envs.TaskOutputOptions) (envs.TaskSnapshot, error) {
	return askTask(ctx, e, wire.TaskOutput, id, opts)
}

func (e *env) ReadTask(ctx context.Context, id string, opts envs.ReadTaskOptions, deliver func(int64, []byte) error) (envs.Task, error) {
	next := opts.From
	return converse(ctx, e, wire.ReadTask, id, wire.OnPath[envs.ReadTaskOptions]{Path: id, Options: opts}, func(ctx context.Context, call *wire.Call) error {
		return wire.Each(ctx, call.Stream(wire.Events), func(offset int64, data []byte) error {
			if offset < next {
				return errNonsense
			}
			next = offset + int64(len(data))
			return fault.Callback(deliver(offset, data))
		})
	})
}

func (e *env) TaskInput(ctx context.Context, id string, input envs.TaskInput) error {
	return fault.Input(ctx, func() error { return failure(askTask(ctx, e, wire.TaskInput, id, input)) })
}

func (e *env) ResizeTask(ctx context.Context, id string, size envs.TerminalSize) error {
	return failure(askTask(ctx, e, wire.ResizeTask, id, size))
}

func (e *env) StopTask(ctx context.Context, id string) (envs.Task, error) {
	return askTask(ctx, e, wire.StopTask, id, wire.None{})
}

func (e *env) DiscardTask(ctx context.Context, id string, opts envs.DiscardTaskOptions) error {
	return failure(askTask(ctx, e, wire.DiscardTask, id, opts))
}

func (e *env) PruneTasks(ctx context.Context, age time.Duration) (int, error) {
	return ask(ctx, e, wire.PruneTasks, "", age)
}

func (e *env) Notifications(ctx context.Context, owner string) ([]envs.TaskSnapshot, error) {
	return ask(ctx, e, wire.Notifications, "", owner)
}

func (e *env) Acknowledge(ctx context.Context, id string) error {
	return failure(askTask(ctx, e, wire.Acknowledge, id, wire.None{}))
}
