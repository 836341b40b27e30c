package worker

import (
	"context"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/wire"
)

func (s *server) handleTasks(h wire.Handlers) {
	plain(h, wire.StartTask, s.env.StartTask)
	plain(h, wire.PruneTasks, s.env.PruneTasks)
	plain(h, wire.Notifications, s.env.Notifications)
	plain(h, wire.Helper, func(ctx context.Context, _ wire.None) (string, error) { return s.env.Helper(ctx) })
	answer(h, wire.TaskOutput, s.env.TaskOutput)
	answer(h, wire.StopTask, func(ctx context.Context, id string, _ wire.None) (envs.Task, error) { return s.env.StopTask(ctx, id) })
	perform(h, wire.TaskInput, s.env.TaskInput)
	perform(h, wire.ResizeTask, s.env.ResizeTask)
	perform(h, wire.DiscardTask, s.env.DiscardTask)
	perform(h, wire.Acknowledge, func(ctx context.Context, id string, _ wire.None) error { return s.env.Acknowledge(ctx, id) })
	wire.ListTasks.Handle(h, s.listTasks)
	wire.ReadTask.Handle(h, s.readTask)
}

// plain serves a method that needs no stream.
func plain[Request, Reply any](h wire.Handlers, m wire.Method[Request, Reply], do func(context.Context, Request) (Reply, error)) {
	m.Handle(h, func(ctx context.Context, _ *wire.Call, r Request) (Reply, error) { return do(ctx, r) })
}

func (s *server) listTasks(ctx context.Context, call *wire.Call, owner string) (wire.None, error) {
	tasks, err := s.env.ListTasks(ctx, owner)
	pager := wire.NewPager[envs.Task](ctx, call.Stream(wire.Events))
	for i := 0; i < len(tasks) && err == nil; i++ {
		err = pager.Add(tasks[i])
	}
	if err != nil {
		return wire.None{}, err
	}
	return wire.None{}, pager.Flush()
}

func (s *server) readTask(ctx context.Context, call *wire.Call, r wire.OnPath[envs.ReadTaskOptions]) (envs.Task, error) {
	return s.env.ReadTask(ctx, r.Path, r.Options, func(offset int64, data []byte) error {
		return wire.Send(ctx, call.Stream(wire.Events), offset, data)
	})
}
