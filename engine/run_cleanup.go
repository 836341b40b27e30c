package engine

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/awf/awf/envs"
)

// cleanupLimit bounds the clearing of one machine, once it is connected.
const cleanupLimit = 15 * time.Second

// clearMachines stops the tasks without a key and the agents that the history knows
// of, and removes the agents' files. It runs at the end of an attempt, and at the
// start of the next, for one that was killed or cut off. What it cannot reach stays
// in the history.
func (r *Run) clearMachines(ctx context.Context) {
	var transient map[Destination]bool
	var placed map[string]Destination
	r.journal.read(func(h *history) { transient, placed = maps.Clone(h.transient), maps.Clone(h.placed) })
	var clearing sync.WaitGroup
	undo := func(at Destination, what string, done Event, do func(context.Context, envs.ExecutionEnv) error) {
		clearing.Go(func() {
			err := r.at(at, OpenOptions{}).Do(ctx, func(env envs.ExecutionEnv) error {
				ctx, cancel := context.WithTimeout(ctx, cleanupLimit)
				defer cancel()
				return do(ctx, env)
			})
			if err != nil {
				r.Log(fmt.Sprintf("could not clear away %s, which the next attempt will do: %v", what, err))
			} else {
				r.journal.note(done)
			}
		})
	}
	for at := range transient {
		undo(at, "the run's tasks", Event{Type: EventTasksStopped, Destination: &at}, r.stopTransient)
	}
	for dir, at := range placed {
		undo(at, dir, Event{Type: EventAgentRemoved, Name: dir}, func(ctx context.Context, env envs.ExecutionEnv) error { return removeAgent(ctx, env, dir) })
	}
	clearing.Wait()
}

func (r *Run) stopTransient(ctx context.Context, env envs.ExecutionEnv) error {
	tasks, err := env.ListTasks(ctx, r.journal.record.Owner)
	if err != nil {
		return err
	}
	return Parallel(ctx, len(tasks), 0, func(ctx context.Context, i int) (err error) {
		if t := tasks[i]; t.Key == "" && (t.State == envs.TaskRunning || t.State == envs.TaskQueued) {
			_, err = env.StopTask(ctx, t.ID)
		}
		return err
	})
}
