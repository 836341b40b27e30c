package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/text"
)

const (
	// cleanupLimit bounds one step of cleaning up a machine, once it is connected. It also bounds
	// dialling again and repeating the step, if the connection is lost.
	cleanupLimit = 15 * time.Second
	// silenceLimit is how long a machine may take to answer before the clean-up dials again,
	// if its connection does not resume.
	silenceLimit = 5 * time.Second
	// labelsShown is how many tasks a warning names.
	labelsShown = 5
)

// cleanUpMachines stops the run's tasks that have no key, stops its agents, and removes
// their directories. It runs at the end of an attempt, and again at the start of the next,
// in case the earlier one was killed or cut off. What it cannot reach stays in the history.
// The work on each machine runs under the context that contextFor gives it.
func (r *Run) cleanUpMachines(contextFor func(*connection) (context.Context, context.CancelFunc)) {
	var unkeyedTasks map[Destination][]string
	var agentDirs map[string]Destination
	r.journal.read(func(h *history) {
		unkeyedTasks = maps.Clone(h.unkeyedTasks)
		agentDirs = maps.Clone(h.agentDirs)
	})

	type step func(context.Context, Destination)
	steps := map[Destination][]step{}
	add := func(logged Destination, work step) {
		for _, at := range r.unmaskDestination(logged) {
			steps[at] = append(steps[at], work)
		}
	}
	for logged, labels := range unkeyedTasks {
		add(logged, func(ctx context.Context, at Destination) { r.cleanUpTasks(ctx, at, labels) })
	}
	for dir, logged := range agentDirs {
		add(logged, func(ctx context.Context, at Destination) { r.cleanUpAgent(ctx, at, dir) })
	}

	var machines sync.WaitGroup
	slots := make(chan struct{}, r.slots.limit)
	for at := range steps {
		slots <- struct{}{}
		machines.Go(func() {
			defer func() { <-slots }()
			conn := r.envAt(at, OpenOptions{}).conn
			ctx, cancel := contextFor(conn)
			defer cancel()
			var running sync.WaitGroup
			for _, work := range steps[at] {
				running.Go(func() { work(ctx, at) })
			}
			running.Wait()
			// Another machine may be waiting for this connection's files, or for its share of a cluster.
			if !conn.permanent() {
				conn.release()
			}
		})
	}
	machines.Wait()
}

func (r *Run) cleanUpTasks(ctx context.Context, at Destination, labels []string) {
	err := r.cleanUp(ctx, at, r.stopUnkeyedTasks)
	if err == nil {
		r.journal.note(Event{Type: EventTasksStopped, Destination: &at})
		return
	}

	// The latest tasks are the likeliest to be running.
	hidden := max(len(labels)-labelsShown, 0)
	names := "`" + strings.Join(labels[hidden:], "`, `") + "`"
	if hidden > 0 {
		names += fmt.Sprintf(" and %d more", hidden)
	}
	r.Log(fmt.Sprintf("warning: could not stop the run's tasks on %s, so %s may still be running: %v\n"+
		"continuing the run stops them; to see them: awf task list %s",
		at.Target, names, err, text.Quote(at.Target, "--owner", r.journal.record.Owner)))
}

func (r *Run) cleanUpAgent(ctx context.Context, at Destination, dir string) {
	err := r.cleanUp(ctx, at, func(ctx context.Context, env envs.ExecutionEnv) error {
		return removeAgentDir(ctx, env, dir)
	})
	if err == nil {
		r.journal.note(Event{Type: EventAgentRemoved, Name: dir})
		return
	}
	r.Log(fmt.Sprintf("warning: could not stop an agent on %s and remove %s, which continuing the run will do: %v",
		at.Target, dir, err))
}

// cleanUp runs one step on a machine. The step must be safe to repeat, as it is after a lost connection.
func (r *Run) cleanUp(ctx context.Context, at Destination, step func(context.Context, envs.ExecutionEnv) error) error {
	machine := r.envAt(at, OpenOptions{})
	stopWatching := machine.conn.dropIfSilent(ctx, silenceLimit)
	err := machine.Do(ctx, func(env envs.ExecutionEnv) error {
		ctx, cancel := context.WithTimeout(ctx, cleanupLimit)
		defer cancel()
		return step(ctx, env)
	})
	stopWatching()
	if err == nil || !machine.conn.lost() {
		return err
	}

	ctx, cancel := context.WithTimeout(ctx, cleanupLimit)
	defer cancel()
	retryErr := machine.conn.retry(ctx, "", func(env envs.ExecutionEnv) error { return step(ctx, env) })
	if retryErr != nil && ctx.Err() != nil {
		return err // The first failure explains more than a timeout does.
	}
	return retryErr
}

// stopUnkeyedTasks tries to stop every task, even if some cannot be stopped.
func (r *Run) stopUnkeyedTasks(ctx context.Context, env envs.ExecutionEnv) error {
	tasks, err := env.ListTasks(ctx, r.journal.record.Owner)
	if errors.Is(err, envs.ErrUnsupported) {
		return nil // The machine cannot have tasks.
	}
	if err != nil {
		return err
	}
	errs := make([]error, len(tasks))
	var stopping sync.WaitGroup
	for i, task := range tasks {
		active := task.State == envs.TaskRunning || task.State == envs.TaskQueued
		if task.Key == "" && active {
			stopping.Go(func() { _, errs[i] = env.StopTask(ctx, task.ID) })
		}
	}
	stopping.Wait()
	return errors.Join(errs...)
}
