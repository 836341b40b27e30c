package local

import (
	"context"
	"errors"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/internal/hint"
)

var errNoTasks = hint.With(errors.New("cannot keep tasks on Windows"),
	"run the command in the foreground with awf exec, or start it as a service or with schtasks")

// RunHelper does nothing and reports false, because on Windows an environment starts no
// processes from [Options.Helper].
func RunHelper([]string) (exitCode int, handled bool) { return 0, false }

// refuseTask returns the error of every operation on tasks.
func refuseTask(opName, id string) error {
	return fault.Wrap(opName, id, fault.New(envs.ErrUnsupported, "awf %w", errNoTasks))
}

func (*env) Helper(context.Context) (string, error) {
	refusal := fault.New(envs.ErrUnsupported, "awf cannot run agents or hold a workflow on Windows")
	return "", fault.Wrap("helper", "", hint.With(refusal, "choose a Linux or macOS machine for that, or WSL"))
}

// StartTask runs only a command in the foreground, as on any machine that cannot keep tasks.
func (e *env) StartTask(ctx context.Context, spec envs.TaskSpec) (envs.Task, error) {
	if spec.Foreground == nil || spec.Foreground.Wait <= 0 || spec.Terminal != nil {
		return envs.Task{}, refuseTask("start task", "")
	}
	return e.runUnsupervised(ctx, spec, errNoTasks)
}

func (*env) ListTasks(context.Context, string) ([]envs.Task, error) {
	return nil, refuseTask("list tasks", "")
}

func (*env) TaskOutput(_ context.Context, id string, _ envs.TaskOutputOptions) (envs.TaskSnapshot, error) {
	return envs.TaskSnapshot{}, refuseTask("task", id)
}

func (*env) ReadTask(
	_ context.Context, id string, _ envs.ReadTaskOptions, _ func(int64, []byte) error,
) (envs.Task, error) {
	return envs.Task{}, refuseTask("read task", id)
}

func (*env) TaskInput(_ context.Context, id string, _ envs.TaskInput) error {
	return refuseTask("feed task", id)
}

func (*env) ResizeTask(_ context.Context, id string, _ envs.TerminalSize) error {
	return refuseTask("resize task", id)
}

func (*env) AttachTask(_ context.Context, id string, _ envs.TerminalSize) (envs.TaskScreen, error) {
	return envs.TaskScreen{}, refuseTask("attach to task", id)
}

func (*env) StopTask(_ context.Context, id string) (envs.Task, error) {
	return envs.Task{}, refuseTask("stop task", id)
}

func (*env) DiscardTask(_ context.Context, id string, _ envs.DiscardTaskOptions) error {
	return refuseTask("discard task", id)
}

func (*env) PruneTasks(context.Context, time.Duration) (int, error) {
	return 0, refuseTask("prune tasks", "")
}

func (*env) Notifications(context.Context, string) ([]envs.TaskSnapshot, error) {
	return nil, refuseTask("notifications", "")
}

func (*env) Acknowledge(_ context.Context, id string) error { return refuseTask("acknowledge", id) }
