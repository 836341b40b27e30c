package worker

import (
	"context"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/wire"
)

func (s *server) handleTasks(h wire.Handlers) {
	serve(h, wire.StartTask, s.env.StartTask)
	serve(h, wire.PruneTasks, s.env.PruneTasks)
	serve(h, wire.Notifications, s.env.Notifications)
	serve(h, wire.Helper, func(ctx context.Context, _ wire.None) (string, error) {
		return s.env.Helper(ctx)
	})
	servePath(h, wire.TaskOutput, s.env.TaskOutput)
	servePath(h, wire.AttachTask, s.env.AttachTask)
	servePath(h, wire.StopTask, func(ctx context.Context, id string, _ wire.None) (envs.Task, error) {
		return s.env.StopTask(ctx, id)
	})
	serveAction(h, wire.TaskInput, s.env.TaskInput)
	serveAction(h, wire.ResizeTask, s.env.ResizeTask)
	serveAction(h, wire.DiscardTask, s.env.DiscardTask)
	serveAction(h, wire.Acknowledge, func(ctx context.Context, id string, _ wire.None) error {
		return s.env.Acknowledge(ctx, id)
	})
	wire.ListTasks.Handle(h, s.listTasks)
	wire.ReadTask.Handle(h, s.readTask)
}

func (s *server) listTasks(ctx context.Context, call *wire.Call, owner string) (wire.None, error) {
	tasks, err := s.env.ListTasks(ctx, owner)
	if err != nil {
		return wire.None{}, err
	}
	pager := wire.NewPager[envs.Task](ctx, call.Stream(wire.Values))
	for _, task := range tasks {
		if err := pager.Add(task); err != nil {
			return wire.None{}, err
		}
	}
	return wire.None{}, pager.Flush()
}

func (s *server) readTask(
	ctx context.Context, call *wire.Call, r wire.OnPath[envs.ReadTaskOptions],
) (envs.Task, error) {
	return s.env.ReadTask(ctx, r.Path, r.Options, func(offset int64, data []byte) error {
		return wire.Send(ctx, call.Stream(wire.Values), offset, data)
	})
}
