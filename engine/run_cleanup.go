package engine

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/awf/awf/envs"
)

// cleanupLimit bounds one step of cleaning up a machine, once it is connected.
const cleanupLimit = 15 * time.Second

// cleanUpMachines stops the run's tasks that have no key, stops its agents, and removes
// their directories. It runs at the end of an attempt, and again at the start of the next,
// in case the earlier one was killed or cut off. What it cannot reach stays in the history.
func (r *Run) cleanUpMachines(ctx context.Context) {
	var unkeyedTasks map[Destination]bool
	var agentDirs map[string]Destination
	r.journal.read(func(h *history) {
		unkeyedTasks = maps.Clone(h.unkeyedTasks)
		agentDirs = maps.Clone(h.agentDirs)
	})

	var running sync.WaitGroup
	for at := range unkeyedTasks {
		running.Go(func() {
			if r.cleanUp(ctx, at, "the run's tasks", r.stopUnkeyedTasks) {
				r.journal.note(Event{Type: EventTasksStopped, Destination: &at})
			}
		})
	}
	for dir, at := range agentDirs {
		remove := func(ctx context.Context, env envs.ExecutionEnv) error {
			return removeAgentDir(ctx, env, dir)
		}
		running.Go(func() {
			if r.cleanUp(ctx, at, dir, remove) {
				r.journal.note(Event{Type: EventAgentRemoved, Name: dir})
			}
		})
	}
	running.Wait()
}

// cleanUp runs one step on a machine, and reports whether it succeeded. It logs a failure.
func (r *Run) cleanUp(
	ctx context.Context, at Destination, what string, step func(context.Context, envs.ExecutionEnv) error,
) bool {
	err := r.envAt(at, OpenOptions{}).Do(ctx, func(env envs.ExecutionEnv) error {
		ctx, cancel := context.WithTimeout(ctx, cleanupLimit)
		defer cancel()
		return step(ctx, env)
	})
	if err != nil {
		r.Log(fmt.Sprintf("could not clear away %s, which the next attempt will do: %v", what, err))
	}
	return err == nil
}

func (r *Run) stopUnkeyedTasks(ctx context.Context, env envs.ExecutionEnv) error {
	tasks, err := env.ListTasks(ctx, r.journal.record.Owner)
	if err != nil {
		return err
	}
	return Parallel(ctx, len(tasks), 0, func(ctx context.Context, i int) error {
		task := tasks[i]
		active := task.State == envs.TaskRunning || task.State == envs.TaskQueued
		if task.Key != "" || !active {
			return nil
		}
		_, err := env.StopTask(ctx, task.ID)
		return err
	})
}
