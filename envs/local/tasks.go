//go:build unix

package local

import (
	"cmp"
	"context"
	"errors"
	"os"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/envs/internal/output"
	"github.com/awf/awf/envs/internal/tasks"
	"github.com/awf/awf/envs/internal/terminal"
)

// onStore is onPath for an operation on the machine's tasks.
func onStore[T any](
	ctx context.Context, e *env, opName, subject string,
	do func(context.Context, tasks.Store) (T, error),
) (result T, err error) {
	op, err := e.Enter(ctx)
	if err != nil {
		return result, fault.Wrap(opName, subject, err)
	}
	defer op.Leave()

	result, err = do(op, tasks.Open(e.Info()))
	if err != nil {
		err = doneOr(op, err)
	}
	return result, fault.Wrap(opName, subject, err)
}

// onTask is onStore for an operation that has no result.
func (e *env) onTask(ctx context.Context, opName, id string, do func(context.Context, tasks.Store) error) error {
	_, err := onStore(ctx, e, opName, id, func(ctx context.Context, s tasks.Store) (struct{}, error) {
		return struct{}{}, do(ctx, s)
	})
	return err
}

func (e *env) Helper(ctx context.Context) (string, error) {
	return onStore(ctx, e, "helper", "", func(ctx context.Context, _ tasks.Store) (string, error) {
		if e.helper == nil {
			return "", fault.New(envs.ErrUnsupported, "this environment has none: open it with awf.Open")
		}
		return e.helper(ctx)
	})
}

func (e *env) StartTask(ctx context.Context, spec envs.TaskSpec) (envs.Task, error) {
	return onStore(ctx, e, "start task", "", func(ctx context.Context, s tasks.Store) (task envs.Task, err error) {
		if err := tasks.Check(&spec, e.Info()); err != nil {
			return task, err
		}
		if spec.Terminal != nil {
			if err := terminal.Check(*spec.Terminal, spec.TerminalSettings); err != nil {
				return task, err
			}
			rows, cols := terminal.Dimensions(*spec.Terminal)
			spec.Terminal = &envs.TerminalSize{Rows: int(rows), Cols: int(cols)}
			spec.Command.Env = terminal.Variables(spec.Command.Env)
		}

		program, err := e.prepare(ctx, spec.Command)
		if err != nil {
			return task, fault.Wrap("start task", output.Subject(spec.Command), err)
		}
		helper, err := e.Helper(ctx)
		if err != nil {
			return task, err
		}
		if spec.Foreground == nil {
			task, err = s.Start(spec, program, helper)
		} else {
			task, err = s.Run(ctx, spec, program, helper)
			if errors.Is(err, tasks.ErrNotStarted) {
				return e.runUnsupervised(ctx, spec, err)
			}
			if task.State == envs.TaskDone {
				return task, err
			}
		}
		task.Warning = cmp.Or(tasks.SlurmWarning(e.Info()), tasks.LogoutWarning(os.DirFS("/"), e.Info()))
		task.Warning = e.login.addWarning(task.Warning, spec.Command)
		return task, err
	})
}

func (e *env) ListTasks(ctx context.Context, owner string) ([]envs.Task, error) {
	return onStore(ctx, e, "list tasks", "", func(_ context.Context, s tasks.Store) ([]envs.Task, error) {
		return s.List(owner)
	})
}

func (e *env) TaskOutput(ctx context.Context, id string, opts envs.TaskOutputOptions) (envs.TaskSnapshot, error) {
	return onStore(ctx, e, "task", id, func(ctx context.Context, s tasks.Store) (envs.TaskSnapshot, error) {
		return s.Output(ctx, id, opts)
	})
}

func (e *env) ReadTask(
	ctx context.Context, id string, opts envs.ReadTaskOptions, deliver func(int64, []byte) error,
) (envs.Task, error) {
	return onStore(ctx, e, "read task", id, func(ctx context.Context, s tasks.Store) (envs.Task, error) {
		return s.Read(ctx, id, opts, func(offset int64, data []byte) error {
			return fault.Callback(deliver(offset, data))
		})
	})
}

func (e *env) TaskInput(ctx context.Context, id string, input envs.TaskInput) error {
	return fault.Input(ctx, func() error {
		return e.onTask(ctx, "feed task", id, func(ctx context.Context, s tasks.Store) error {
			return s.Input(ctx, id, input)
		})
	})
}

func (e *env) ResizeTask(ctx context.Context, id string, size envs.TerminalSize) error {
	return e.onTask(ctx, "resize task", id, func(ctx context.Context, s tasks.Store) error {
		if err := terminal.CheckSize(size); err != nil {
			return err
		}
		rows, cols := terminal.Dimensions(size)
		return s.Resize(ctx, id, rows, cols)
	})
}

func (e *env) AttachTask(ctx context.Context, id string, size envs.TerminalSize) (envs.TaskScreen, error) {
	return onStore(ctx, e, "attach to task", id, func(ctx context.Context, s tasks.Store) (envs.TaskScreen, error) {
		if err := terminal.CheckSize(size); err != nil {
			return envs.TaskScreen{}, err
		}
		rows, cols := terminal.Dimensions(size)
		return s.Attach(ctx, id, rows, cols)
	})
}

func (e *env) StopTask(ctx context.Context, id string) (envs.Task, error) {
	return onStore(ctx, e, "stop task", id, func(ctx context.Context, s tasks.Store) (envs.Task, error) {
		return s.Stop(ctx, id)
	})
}

func (e *env) DiscardTask(ctx context.Context, id string, opts envs.DiscardTaskOptions) error {
	return e.onTask(ctx, "discard task", id, func(ctx context.Context, s tasks.Store) error {
		return s.Discard(ctx, id, opts)
	})
}

func (e *env) PruneTasks(ctx context.Context, age time.Duration) (int, error) {
	return onStore(ctx, e, "prune tasks", "", func(ctx context.Context, s tasks.Store) (int, error) {
		return s.Prune(ctx, age)
	})
}

func (e *env) Notifications(ctx context.Context, owner string) ([]envs.TaskSnapshot, error) {
	return onStore(ctx, e, "notifications", "", func(_ context.Context, s tasks.Store) ([]envs.TaskSnapshot, error) {
		return s.Notifications(owner)
	})
}

func (e *env) Acknowledge(ctx context.Context, id string) error {
	return e.onTask(ctx, "acknowledge", id, func(_ context.Context, s tasks.Store) error {
		return s.Acknowledge(id)
	})
}
