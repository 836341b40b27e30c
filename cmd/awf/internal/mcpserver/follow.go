package mcpserver

import (
	"context"
	"math"
	"sync"
	"time"

	"github.com/awf/awf/envs"
)

const (
	// rescanEvery is how often a machine is asked for the tasks that other servers have started.
	rescanEvery = 30 * time.Second
	// maxFollowed is how many tasks of one machine are waited for at once, oldest first.
	maxFollowed = 32
)

// follower learns of the ends of tasks on one connection.
type follower struct {
	server *server
	host   *host
	env    envs.Tasks

	waits sync.WaitGroup
	// followed holds the ids of the tasks that a goroutine is waiting for.
	followed sync.Map
}

// followTasks pushes the end of each task to the client, and marks the host so that the next
// result reports it too. It returns when the connection has ended.
func (s *server) followTasks(h *host, conn *connection) {
	f := &follower{server: s, host: h, env: conn.scope}
	defer f.waits.Wait()
	ctx, cancel := context.WithCancel(conn.life)
	defer cancel()
	for {
		// In this order, a task that ends between the two is still seen.
		f.followUnfinished(ctx)
		f.pushEnds(ctx)
		select {
		case <-h.tasksChanged:
		case <-time.After(rescanEvery):
		case <-conn.Done():
			return
		case <-ctx.Done():
			return
		}
	}
}

// rescan makes the host's follower look at its tasks again.
func (h *host) rescan() {
	select {
	case h.tasksChanged <- struct{}{}:
	default:
	}
}

func (f *follower) followUnfinished(ctx context.Context) {
	tasks, _ := f.env.ListTasks(ctx, owner) // after a failure, the next scan asks again
	unfinished := 0
	for _, task := range tasks {
		if task.State != envs.TaskRunning && task.State != envs.TaskQueued {
			continue
		}
		unfinished++
		if unfinished > maxFollowed {
			return
		}
		if _, already := f.followed.LoadOrStore(task.ID, nil); !already {
			f.waits.Go(func() { f.awaitEnd(ctx, task.ID) })
		}
	}
}

func (f *follower) awaitEnd(ctx context.Context, id string) {
	defer f.followed.Delete(id)
	snapshot, err := f.env.TaskOutput(ctx, id, envs.TaskOutputOptions{Wait: math.MaxInt64})
	if err == nil && snapshot.State == envs.TaskDone {
		f.host.rescan()
	}
}

func (f *follower) pushEnds(ctx context.Context) {
	all, _ := f.env.Notifications(ctx, owner) // after a failure, the next scan asks again
	for _, ended := range all {
		if f.server.isAwaited(ended.Task) {
			continue
		}
		f.host.mayHaveEnds.Store(true)
		if _, already := f.server.pushed.LoadOrStore(ended.ID, nil); !already {
			f.server.push(ctx, describeEnd(f.host.name, ended))
		}
	}
}
