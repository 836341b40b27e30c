package engine

import (
	"cmp"
	"context"
	"math"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/text"
)

// Task is a background task that a run has started.
type Task struct {
	env *Env
	id  string
}

// StartTask starts a task that the run owns. Without a key it is stopped when the
// attempt ends. With one it is found again if it is queued, running or has
// succeeded, and its stage is not being redone; otherwise it starts anew. The label is optional.
func (r *Run) StartTask(ctx context.Context, env *Env, spec envs.TaskSpec) (*Task, error) {
	spec.Owner, spec.Command.Login = r.journal.record.Owner, spec.Command.Login || env.opts.Login
	spec.Label = cmp.Or(spec.Label, text.Label(cmp.Or(spec.Command.Script, text.Quote(spec.Command.Argv...))))
	var task envs.Task
	err := env.Do(ctx, func(machine envs.ExecutionEnv) (err error) {
		if spec.Key != "" {
			err = r.discardSpent(ctx, machine, taskKey{env.conn.to, spec.Key})
		}
		if err == nil {
			err = r.journal.commit(Event{
				Type: EventTaskStarting, Name: spec.Key, Text: spec.Label, Destination: &env.conn.to,
			})
		}
		if err == nil {
			task, err = machine.StartTask(ctx, spec)
		}
		return err
	})
	if err != nil {
		return nil, err
	} else if task.Warning != "" {
		r.Log("warning: " + env.Target() + ": " + task.Warning)
	}
	return &Task{env, task.ID}, nil
}

// discardSpent frees a key whose task did not succeed, or is to be redone.
func (r *Run) discardSpent(ctx context.Context, machine envs.Tasks, key taskKey) error {
	var redo bool
	r.journal.read(func(h *history) { redo = h.redone[key] })
	tasks, err := machine.ListTasks(ctx, r.journal.record.Owner)
	for _, task := range tasks {
		if task.Key == key.key && (redo || task.State == envs.TaskDone && task.Outcome != envs.TaskSucceeded) {
			return machine.DiscardTask(ctx, task.ID, envs.DiscardTaskOptions{})
		}
	}
	return err
}

// ID returns the task's id on its machine.
func (t *Task) ID() string { return t.id }

// Wait returns the task and the end of its output once it has ended. After a lost
// connection it goes on trying for 10 minutes.
func (t *Task) Wait(ctx context.Context) (s envs.TaskSnapshot, err error) {
	err = t.env.conn.retry(ctx, t.env.opts.Dir, func(machine envs.ExecutionEnv) error {
		s, err = machine.TaskOutput(ctx, t.id, envs.TaskOutputOptions{Wait: math.MaxInt64})
		return err
	})
	return s, err
}

// Output returns the task's state and a piece of its output.
func (t *Task) Output(ctx context.Context, opts envs.TaskOutputOptions) (s envs.TaskSnapshot, err error) {
	err = t.env.Do(ctx, func(machine envs.ExecutionEnv) error {
		s, err = machine.TaskOutput(ctx, t.id, opts)
		return err
	})
	return s, err
}

// Input writes to the task.
func (t *Task) Input(ctx context.Context, input envs.TaskInput) error {
	return t.env.Do(ctx, func(machine envs.ExecutionEnv) error { return machine.TaskInput(ctx, t.id, input) })
}

// Stop stops the task.
func (t *Task) Stop(ctx context.Context) error {
	return t.env.Do(ctx, func(machine envs.ExecutionEnv) error {
		_, err := machine.StopTask(ctx, t.id)
		return err
	})
}
