package mcpserver

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/text"
)

// stopLimit bounds the stop of a cancelled command, which may ignore TERM.
const stopLimit = 5 * time.Second

// runInForeground starts a spec that has a Foreground, and returns its result unless ctx ends
// first. The request to the host may outlast the call. If the client has cancelled, the command
// is stopped. If an outage has cut the call short, a later result says how the command ended.
func (s *server) runInForeground(
	ctx context.Context, target string, env envs.Tasks, spec envs.TaskSpec,
) (envs.Task, error) {
	if ctx.Err() != nil {
		return envs.Task{}, context.Cause(ctx)
	}
	type answer struct {
		task envs.Task
		err  error
	}
	h := s.host(target)
	answers := make(chan answer)
	settled := make(chan struct{})
	request, stopWaiting := context.WithCancel(context.WithoutCancel(ctx))
	s.background.Go(func() {
		defer close(settled)
		defer stopWaiting()
		task, err := env.StartTask(request, spec)
		select {
		case answers <- answer{task, err}:
		case <-ctx.Done():
			if err == nil {
				s.settle(ctx, h, env, task)
			}
		}
	})

	select {
	case a := <-answers:
		return a.task, a.err
	case <-ctx.Done():
	}
	if outageOf(ctx, ctx.Err()) == nil {
		// The reply names the task to stop, and a request that is cancelled in an outage gets none.
		s.background.Go(func() {
			h.awaitUp(request)
			stopWaiting()
		})
		// A client may exit right after it cancels, and the connection must last until the stop.
		select {
		case <-settled:
		case <-time.After(stopLimit):
		}
	}
	return envs.Task{}, context.Cause(ctx)
}

// settle deals with a command whose call ended before the host had answered.
func (s *server) settle(call context.Context, h *host, env envs.Tasks, task envs.Task) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(call), stopLimit)
	defer cancel()
	cancelled := outageOf(call, call.Err()) == nil
	switch {
	case cancelled && task.State != envs.TaskDone:
		_, _ = env.StopTask(ctx, task.ID) // If this fails, task_list shows the task.
	case cancelled:
	case task.State != envs.TaskDone:
		h.rescan()
	default:
		heading := fmt.Sprintf("[The command that the outage cut off (%s) on %s has ended: %s]",
			text.Escape(task.Label), h.name, status(task))
		tail, _ := fit([]byte(task.Tail), text.Tail, notificationBytes/2, notificationLines-1)
		message := clip(heading+"\n"+tail, notificationBytes, notificationLines)
		s.lateEnds.add(message)
		s.push(ctx, message)
	}
}

// awaitUp returns when the host's link is up, or ctx has ended.
func (h *host) awaitUp(ctx context.Context) {
	conn, live := h.link.Current()
	if !live {
		return
	}
	for {
		status, changed := conn.monitor().Status()
		if !status.Down {
			return
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
}

// lateEnds holds the notifications of commands that never became tasks, so that no host has them.
type lateEnds struct {
	mu       sync.Mutex
	messages []string
}

func (l *lateEnds) add(message string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.messages = append(l.messages, message)
}

// take removes and returns the oldest messages, up to limit.
func (l *lateEnds) take(limit int) []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	n := min(limit, len(l.messages))
	taken := l.messages[:n:n]
	l.messages = l.messages[n:]
	return taken
}

// snapshotOf returns a task from the foreground with its output.
func snapshotOf(task envs.Task) envs.TaskSnapshot {
	return envs.TaskSnapshot{
		Task:   task,
		Output: []byte(task.Tail),
		Offset: task.TailOffset,
		Next:   task.TailOffset + int64(len(task.Tail)),
	}
}
