package mcpserver

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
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
			s.settle(ctx, h, env, spec.Label, task, err)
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

// settle deals with the host's answer to a command whose call has ended already.
func (s *server) settle(call context.Context, h *host, env envs.Tasks, label string, task envs.Task, err error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(call), stopLimit)
	defer cancel()
	if outageOf(call, call.Err()) == nil {
		if task.ID != "" {
			_ = env.DiscardTask(ctx, task.ID, envs.DiscardTaskOptions{}) // If this fails, task_list shows the task.
		}
		return
	}
	if err == nil && task.State != envs.TaskDone {
		h.rescan()
		return
	}

	heading := fmt.Sprintf("[The command that the outage cut off (%s) on %s", text.Escape(label), h.name)
	var message string
	if err != nil {
		message = notification(heading+" has no result]", []byte(explain(err)))
	} else {
		id := s.lateEnds.keep(reportFinished(ctx, task))
		heading += fmt.Sprintf(" has ended: %s. For all of its result, call task_output with id=%s]", status(task), id)
		message = notification(heading, []byte(task.Tail))
	}
	s.lateEnds.add(message)
	s.push(ctx, message)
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

// lateEnds holds the ends of commands that never became tasks, so that no host has them.
type lateEnds struct {
	mu sync.Mutex // protects messages
	// messages are the notifications that no result has carried yet.
	messages []string
	// results maps an id to what the command's call would have returned.
	results sync.Map
}

// keep stores a command's result, and returns the id under which task_output finds it.
func (l *lateEnds) keep(result string) string {
	id := "late_" + strings.ToLower(rand.Text()[:8])
	l.results.Store(id, result)
	return id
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
