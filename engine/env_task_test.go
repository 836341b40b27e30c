package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/awf/awf/envs"
)

// A taskHost keeps tasks that never end in memory, so that synctest's clock can advance and
// calls can be counted. The tests of cmd/awf cover real tasks.
type taskHost struct {
	mu     sync.Mutex
	tasks  map[string]*envs.Task // by id
	keys   map[string]*envs.Task
	listed int // how many tasks all lists have held
	down   bool
	link   *taskLink // the latest
}

func newTaskHost() *taskHost {
	return &taskHost{tasks: map[string]*envs.Task{}, keys: map[string]*envs.Task{}}
}

func (h *taskHost) open(context.Context, Destination) (envs.ExecutionEnv, error) {
	if h.down {
		return nil, errors.New("no route to host")
	}
	h.link = &taskLink{host: h}
	h.link.life, h.link.cut = context.WithCancel(context.Background())
	return h.link, nil
}

// A taskLink is one connection to a taskHost.
type taskLink struct {
	envs.ExecutionEnv // nil, so that any other method panics

	host *taskHost
	life context.Context
	cut  context.CancelFunc
	// A doomed link is lost during the next list. A silent one never answers.
	doomed, silent bool
}

func (l *taskLink) Info() envs.Info                { return envs.Info{Dir: "/"} }
func (l *taskLink) Scope(string) envs.ExecutionEnv { return l }
func (l *taskLink) Err() error                     { return l.life.Err() }

func (l *taskLink) Close() error {
	l.cut()
	return nil
}

func (l *taskLink) Stat(ctx context.Context, _ string, _ envs.StatOptions) (envs.FileInfo, error) {
	if l.silent {
		<-ctx.Done()
	}
	return envs.FileInfo{}, ctx.Err()
}

func (l *taskLink) ListTasks(ctx context.Context, _ string) (tasks []envs.Task, err error) {
	if l.silent {
		select {
		case <-ctx.Done():
		case <-l.life.Done():
		}
		return nil, &envs.Error{Kind: envs.ErrAborted}
	}
	if l.doomed {
		l.cut()
		return nil, &envs.Error{Kind: envs.ErrConnectionLost}
	}
	l.host.mu.Lock()
	defer l.host.mu.Unlock()
	for _, task := range l.host.tasks {
		tasks = append(tasks, *task)
	}
	l.host.listed += len(tasks)
	return tasks, nil
}

func (l *taskLink) StartTask(_ context.Context, spec envs.TaskSpec) (envs.Task, error) {
	l.host.mu.Lock()
	defer l.host.mu.Unlock()
	if task := l.host.keys[spec.Key]; task != nil && spec.Key != "" {
		return *task, nil
	}
	task := &envs.Task{ID: randomName(), Key: spec.Key, Command: spec.Command.Script, State: envs.TaskRunning}
	l.host.tasks[task.ID] = task
	l.host.keys[spec.Key] = task
	return *task, nil
}

func (l *taskLink) TaskOutput(_ context.Context, id string, _ envs.TaskOutputOptions) (envs.TaskSnapshot, error) {
	l.host.mu.Lock()
	defer l.host.mu.Unlock()
	return envs.TaskSnapshot{Task: *l.host.tasks[id]}, nil
}

func (l *taskLink) StopTask(_ context.Context, id string) (envs.Task, error) {
	l.host.mu.Lock()
	defer l.host.mu.Unlock()
	l.host.tasks[id].State = envs.TaskDone
	return *l.host.tasks[id], nil
}

func (l *taskLink) DiscardTask(_ context.Context, id string, _ envs.DiscardTaskOptions) error {
	l.host.mu.Lock()
	defer l.host.mu.Unlock()
	delete(l.host.keys, l.host.tasks[id].Key)
	delete(l.host.tasks, id)
	return nil
}

func startSleeper(ctx context.Context, run *Run, key string) (*Task, error) {
	return run.StartTask(ctx, run.Env(), envs.TaskSpec{Key: key, Command: envs.Command{Script: "sleep 600"}})
}

func TestTheCleanUpDialsAgain(t *testing.T) {
	for name, c := range map[string]struct {
		fault   func(*taskHost)
		stopped bool
	}{
		"the loss is known":       {func(h *taskHost) { h.link.cut() }, true},
		"the loss is not noticed": {func(h *taskHost) { h.link.doomed = true }, true},
		"the link is silent":      {func(h *taskHost) { h.link.silent = true }, true},
		"the host is gone":        {func(h *taskHost) { h.link.doomed, h.down = true, true }, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			host := newTaskHost()
			var log string
			onEvent := func(e Event) {
				if e.Type == EventLog {
					log += e.Text
				}
			}
			result := Execute(t.Context(), func(ctx context.Context, run *Run) (json.RawMessage, error) {
				_, err := startSleeper(ctx, run, "")
				c.fault(host)
				return nil, err
			}, Options{Root: t.TempDir(), Open: host.open, Target: "web1", OnEvent: onEvent})

			stopped := host.keys[""].State == envs.TaskDone
			warned := strings.Contains(log, "tasks on web1, so `sleep 600` may still be running")
			if result.Err != nil || stopped != c.stopped || warned == stopped {
				t.Errorf("%s: stopped is %v, after %v and the log %q", name, stopped, result.Err, log)
			}
		})
	}
}

func TestWhichTasksAStaleStageTakesWithIt(t *testing.T) {
	opts := Options{Root: t.TempDir(), Open: newTaskHost().open}
	attempt := func(stages ...string) (server, job string) {
		result := Execute(t.Context(), func(ctx context.Context, run *Run) (json.RawMessage, error) {
			id := func(key string) string {
				task, err := startSleeper(ctx, run, key)
				if err != nil {
					t.Fatal(err)
				}
				return task.ID()
			}
			id("server")
			for _, name := range stages {
				_, err := run.Stage(ctx, name, func(context.Context) (json.RawMessage, error) {
					server = id("server")
					job = id("job")
					return nil, nil
				})
				if err != nil {
					return nil, err
				}
			}
			return nil, nil
		}, opts)
		if result.Err != nil {
			t.Fatal(result.Err)
		}
		opts.Continue = true
		return server, job
	}

	server, job := attempt("test")
	// The workflow is using the server by the time the new stage outdates the old one.
	newServer, newJob := attempt("new", "test")
	if newServer != server || newJob == job {
		t.Errorf("the server went from %s to %s, and the job from %s to %s", server, newServer, job, newJob)
	}
}

// startKeyedTasks makes two attempts that each ask for n tasks.
func startKeyedTasks(t testing.TB, host *taskHost, n int) {
	opts := Options{Root: t.TempDir(), Open: host.open}
	for range 2 {
		result := Execute(t.Context(), func(ctx context.Context, run *Run) (json.RawMessage, error) {
			return nil, Parallel(ctx, n, 8, func(ctx context.Context, i int) error {
				_, err := startSleeper(ctx, run, fmt.Sprint(i))
				return err
			})
		}, opts)
		if result.Err != nil {
			t.Fatal(result.Err)
		}
		opts.Continue = true
	}
}

func TestKeyedTasksAreListedOnceAnAttempt(t *testing.T) {
	host := newTaskHost()
	startKeyedTasks(t, host, 50)
	if len(host.tasks) != 50 || host.listed > 50 {
		t.Errorf("%d tasks were started, and %d listed", len(host.tasks), host.listed)
	}
}

func BenchmarkKeyedTasks(b *testing.B) {
	for _, n := range []int{200, 800, 3200} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				startKeyedTasks(b, newTaskHost(), n)
			}
		})
	}
}
