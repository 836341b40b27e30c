package engine

import (
	"cmp"
	"context"
	"errors"
	"math"
	"sync"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/text"
)

const (
	// redialFor is how long waiting for a task bears with a machine that is gone.
	redialFor   = 10 * time.Minute
	redialPause = time.Second
	// cleanupLimit bounds each thing that is undone at the end of an attempt.
	cleanupLimit = 10 * time.Second
)

// Task is a background task that a run has started.
type Task struct {
	env *Env
	id  string
}

// StartTask starts a task that the run owns. Without a key it is stopped when the
// attempt ends. With one it is found again if it is queued, running or has
// succeeded, and otherwise started anew. The label is optional.
func (r *Run) StartTask(ctx context.Context, env *Env, spec envs.TaskSpec) (*Task, error) {
	spec.Owner, spec.Command.Login = r.owner, spec.Command.Login || env.opts.Login
	spec.Label = cmp.Or(spec.Label, text.Label(cmp.Or(spec.Command.Script, text.Quote(spec.Command.Argv...))))
	var task envs.Task
	err := env.Do(ctx, func(machine envs.ExecutionEnv) (err error) {
		task, err = machine.StartTask(ctx, spec)
		return err
	})
	if err != nil {
		return nil, err
	}
	t := &Task{env, task.ID}
	if spec.Key == "" {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.transient = append(r.transient, t)
	}
	return t, nil
}

// ID returns the task's id on its machine.
func (t *Task) ID() string { return t.id }

// Wait returns the task and the end of its output once it has ended. After a lost
// connection it goes on trying for 10 minutes.
func (t *Task) Wait(ctx context.Context) (s envs.Snapshot, err error) {
	var lost error
	var lostAt time.Time
	for {
		connected := false
		err = t.env.Do(ctx, func(machine envs.ExecutionEnv) (err error) {
			connected = true
			s, err = machine.TaskOutput(ctx, t.id, envs.OutputOptions{Wait: math.MaxInt64})
			return err
		})
		if connected && !errors.Is(err, envs.ErrConnectionLost) || ctx.Err() != nil {
			return s, err
		} else if connected || lost == nil {
			lost, lostAt = err, time.Now()
		} else if time.Since(lostAt) > redialFor {
			return s, lost
		}
		if err := sleep(ctx, redialPause); err != nil {
			return s, err
		}
	}
}

// Output returns the task's state and a piece of its output.
func (t *Task) Output(ctx context.Context, opts envs.OutputOptions) (s envs.Snapshot, err error) {
	err = t.env.Do(ctx, func(machine envs.ExecutionEnv) error {
		s, err = machine.TaskOutput(ctx, t.id, opts)
		return err
	})
	return s, err
}

// Input writes to the task.
func (t *Task) Input(ctx context.Context, input envs.Input) error {
	return t.env.Do(ctx, func(machine envs.ExecutionEnv) error { return machine.TaskInput(ctx, t.id, input) })
}

// Stop stops the task.
func (t *Task) Stop(ctx context.Context) error {
	return t.env.Do(ctx, func(machine envs.ExecutionEnv) error {
		_, err := machine.StopTask(ctx, t.id)
		return err
	})
}

func (r *Run) stopTransient() {
	ctx, cancel := context.WithTimeout(context.Background(), cleanupLimit)
	defer cancel()
	var stopping sync.WaitGroup
	for _, t := range r.transient {
		stopping.Go(func() {
			if err := t.Stop(ctx); err != nil {
				r.Log("task " + t.id + " may still be running: " + err.Error())
			}
		})
	}
	stopping.Wait()
}
