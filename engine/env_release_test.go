package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/awf/awf/envs"
)

// A fleet is any number of hosts in memory, which count their connections.
type fleet struct {
	mu    sync.Mutex
	hosts map[string]*taskHost
	links []envs.ExecutionEnv
	peak  int
}

func (f *fleet) open(ctx context.Context, to Destination) (envs.ExecutionEnv, error) {
	live := f.live()
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.hosts[to.Target] == nil {
		f.hosts[to.Target] = newTaskHost()
	}
	link, err := f.hosts[to.Target].open(ctx, to)
	f.links = append(f.links, link)
	f.peak = max(f.peak, live+1)
	return link, err
}

func (f *fleet) live() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(slices.DeleteFunc(slices.Clone(f.links), func(link envs.ExecutionEnv) bool { return link.Err() != nil }))
}

// fleetRun is a run on a fleet, with shorthands for a test's workflow.
type fleetRun struct {
	*Run
	*fleet
	t *testing.T
}

func runOnFleet(t *testing.T, workflow func(context.Context, fleetRun)) *fleet {
	f := &fleet{hosts: map[string]*taskHost{}}
	synctest.Test(t, func(t *testing.T) {
		result := Execute(t.Context(), func(ctx context.Context, run *Run) (json.RawMessage, error) {
			workflow(ctx, fleetRun{Run: run, fleet: f, t: t})
			return nil, nil
		}, Options{Root: t.TempDir(), Open: f.open, Target: "main"})
		if result.Err != nil {
			t.Error(result.Err)
		}
	})
	return f
}

// call uses a host for a while, and checks that its connection lasts that long.
func (r fleetRun) call(ctx context.Context, target string, lasts time.Duration) {
	err := r.Open(target, OpenOptions{}).Do(ctx, func(env envs.ExecutionEnv) error {
		time.Sleep(lasts)
		return env.Err()
	})
	if err != nil {
		r.t.Error(err)
	}
}

func (r fleetRun) each(ctx context.Context, name string, n, limit int, fn func(context.Context, int)) {
	_, err := r.Each(ctx, name, make([]string, n), limit, func(ctx context.Context, i int) (json.RawMessage, error) {
		fn(ctx, i)
		return nil, nil
	})
	if err != nil {
		r.t.Error(err)
	}
}

func (r fleetRun) startTask(ctx context.Context, i int, via string) *Task {
	task, err := r.StartTask(ctx, r.Open(fmt.Sprint("web", i), OpenOptions{Via: via}), envs.TaskSpec{})
	if err != nil {
		r.t.Error(err)
	}
	return task
}

func TestWhichConnectionsAnItemLetsGo(t *testing.T) {
	ownHost := func(r fleetRun) func(context.Context, int) {
		return func(ctx context.Context, i int) { r.call(ctx, fmt.Sprint("web", i), time.Second) }
	}
	for name, c := range map[string]struct {
		workflow func(context.Context, fleetRun)
		// live is counted when the workflow ends, and made after the clean-up.
		live, made int
	}{
		"a host for each item, in two stages": {func(ctx context.Context, r fleetRun) {
			r.each(ctx, "a", 3, 0, ownHost(r))
			r.each(ctx, "b", 3, 0, ownHost(r))
		}, 0, 6},
		"a host that was used before": {func(ctx context.Context, r fleetRun) {
			r.call(ctx, "web0", 0)
			r.each(ctx, "a", 3, 0, ownHost(r))
		}, 1, 3},
		"a host that is used afterwards": {func(ctx context.Context, r fleetRun) {
			r.each(ctx, "a", 1, 0, ownHost(r))
			r.call(ctx, "web0", 0)
		}, 1, 2},
		"the run's own host": {func(ctx context.Context, r fleetRun) {
			r.each(ctx, "a", 1, 0, func(ctx context.Context, _ int) { r.call(ctx, "main", 0) })
		}, 1, 1},
		"items that overlap on a host": {func(ctx context.Context, r fleetRun) {
			r.each(ctx, "a", 5, 0, func(ctx context.Context, i int) { r.call(ctx, "db", time.Duration(i+1)) })
		}, 1, 1},
		"items that take turns on a host": {func(ctx context.Context, r fleetRun) {
			r.each(ctx, "a", 5, 1, func(ctx context.Context, _ int) { r.call(ctx, "db", 0) })
		}, 1, 2},
		"inner items on the outer item's host": {func(ctx context.Context, r fleetRun) {
			r.each(ctx, "a", 2, 0, func(ctx context.Context, i int) {
				ownHost(r)(ctx, i)
				r.each(ctx, "b", 3, 1, func(ctx context.Context, _ int) { ownHost(r)(ctx, i) })
			})
		}, 0, 2},
		"tasks that the clean-up must stop": {func(ctx context.Context, r fleetRun) {
			r.each(ctx, "a", 2, 0, func(ctx context.Context, i int) { r.startTask(ctx, i, "") })
		}, 0, 4},
		"tasks that would end with their container": {func(ctx context.Context, r fleetRun) {
			r.each(ctx, "a", 2, 0, func(ctx context.Context, i int) { r.startTask(ctx, i, "docker run") })
		}, 2, 2},
		"tasks that have ended": {func(ctx context.Context, r fleetRun) {
			r.each(ctx, "a", 2, 0, func(ctx context.Context, i int) {
				if err := r.startTask(ctx, i, "srun").Stop(ctx); err != nil {
					r.t.Error(err)
				}
			})
		}, 0, 2},
	} {
		var live int
		f := runOnFleet(t, func(ctx context.Context, r fleetRun) {
			c.workflow(ctx, r)
			live = r.live()
		})
		if live != c.live || len(f.links) != c.made {
			t.Errorf("%s: %d connections were left of %d; want %d of %d", name, live, len(f.links), c.live, c.made)
		}
		for target, host := range f.hosts {
			for _, task := range host.tasks {
				if task.State != envs.TaskDone {
					t.Errorf("%s: a task is left running on %s", name, target)
				}
			}
		}
	}
}

// A needyLink leads to a host whose tasks come with a warning, or that has these variables.
type needyLink struct {
	envs.ExecutionEnv
	warning string
	environ []string
}

func (l needyLink) Scope(string) envs.ExecutionEnv { return l }
func (l needyLink) Info() envs.Info                { return envs.Info{Dir: "/", Env: l.environ} }

func (l needyLink) StartTask(ctx context.Context, spec envs.TaskSpec) (envs.Task, error) {
	task, err := l.ExecutionEnv.StartTask(ctx, spec)
	task.Warning = l.warning
	return task, err
}

func TestAnItemKeepsTheConnectionThatItsTaskNeeds(t *testing.T) {
	for name, link := range map[string]needyLink{
		"killed at logout": {warning: "the host kills processes at logout"},
		"forwarded agent":  {environ: []string{"SSH_AUTH_SOCK=/tmp/agent"}},
	} {
		runOnFleet(t, func(ctx context.Context, r fleetRun) {
			r.opts.Open = func(ctx context.Context, to Destination) (_ envs.ExecutionEnv, err error) {
				link.ExecutionEnv, err = r.open(ctx, to)
				return link, err
			}
			r.each(ctx, "a", 1, 0, func(ctx context.Context, i int) { r.startTask(ctx, i, "") })
			if r.live() != 1 {
				t.Errorf("%s: the connection was closed under the task", name)
			}
		})
	}
}

func TestACancelledItemsTaskIsStoppedWithoutAnotherLogin(t *testing.T) {
	f := runOnFleet(t, func(ctx context.Context, r fleetRun) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		_, err := r.Each(ctx, "a", []string{"web0"}, 0, func(ctx context.Context, i int) (json.RawMessage, error) {
			r.startTask(ctx, i, "")
			cancel()
			return nil, ctx.Err()
		})
		if err == nil {
			t.Error("a cancelled stage succeeded")
		}
	})
	if len(f.links) != 1 {
		t.Errorf("%d connections were made; want 1", len(f.links))
	}
	for _, task := range f.hosts["web0"].tasks {
		if task.State != envs.TaskDone {
			t.Error("the task is left running")
		}
	}
}

func TestCloseWaitsForCallsUnderWay(t *testing.T) {
	f := runOnFleet(t, func(ctx context.Context, r fleetRun) {
		db := r.Open("db", OpenOptions{})
		db.Close()
		var caller sync.WaitGroup
		caller.Go(func() { r.call(ctx, "db", time.Hour) })
		synctest.Wait()
		db.Close()
		caller.Wait()
		if r.live() != 0 {
			t.Error("the connection outlived the last call")
		}
		r.call(ctx, "db", 0)
	})
	if len(f.links) != 2 {
		t.Errorf("%d connections were made; want 2", len(f.links))
	}
}

func TestItemsConnectWithinTheLimitOnFiles(t *testing.T) {
	const slots = 3
	flat := runOnFleet(t, func(ctx context.Context, r fleetRun) {
		r.slots.limit = slots
		r.each(ctx, "groups", 4, 0, func(ctx context.Context, i int) {
			r.each(ctx, "hosts", 5, 0, func(ctx context.Context, j int) { r.call(ctx, fmt.Sprint(i, j), time.Second) })
		})

		// Items that share a connection can all wait for one another.
		var all sync.WaitGroup
		all.Add(10)
		r.each(ctx, "shared", 10, 0, func(ctx context.Context, _ int) {
			r.call(ctx, "db", 0)
			all.Done()
			all.Wait()
		})
	})
	nested := runOnFleet(t, func(ctx context.Context, r fleetRun) {
		r.slots.limit = slots
		r.each(ctx, "groups", 4, 0, func(ctx context.Context, i int) {
			r.call(ctx, fmt.Sprint("balancer", i), time.Second)
			r.each(ctx, "hosts", 5, 0, func(ctx context.Context, j int) { r.call(ctx, fmt.Sprint(i, j), time.Second) })
		})
	})
	if flat.peak > slots || nested.peak > 2*slots || len(nested.links) != 24 {
		t.Errorf("%d and %d connections at once, and %d in all", flat.peak, nested.peak, len(nested.links))
	}
}
