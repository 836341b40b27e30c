package engine

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/text"
)

// Task is a background task that a run has started.
type Task struct {
	env *Env
	id  string
	// label names the task in the log.
	label string
}

// StartTask starts a task that the run owns. Without a key it is stopped when the
// attempt ends. With one it is found again if it is queued, running or has
// succeeded, and its stage has not been forgotten; otherwise it starts anew. It is an error
// to find a task that this attempt has asked for with another command. The label is optional.
func (r *Run) StartTask(ctx context.Context, env *Env, spec envs.TaskSpec) (*Task, error) {
	spec.Owner = r.journal.record.Owner
	spec.Command.Login = spec.Command.Login || env.opts.Login
	spec.Label = cmp.Or(r.mask(spec.Label), text.Label(r.maskedCommandLine(spec.Command)))
	starting := r.locate(ctx,
		Event{Type: EventTaskStarting, Name: spec.Key, Text: spec.Label, Destination: &env.conn.to})

	var task envs.Task
	end := env.logCall(ctx, "task", r.maskedCommandLine(spec.Command))
	err := env.Do(ctx, func(machine envs.ExecutionEnv) (err error) {
		start := func() (envs.Task, error) {
			if err := r.journal.commit(starting); err != nil {
				return envs.Task{}, err
			}
			return machine.StartTask(ctx, spec)
		}
		if spec.Key == "" {
			task, err = start()
		} else {
			task, err = r.keyedTasks.findOrStart(ctx, env.conn.to, machine, spec, start)
		}
		if err == nil {
			env.conn.addTask(task, machine.Info())
		}
		return err
	})
	end(callResult{detail: "id " + task.ID}, err)
	if err != nil {
		return nil, err
	}
	if task.Warning != "" {
		r.Log("warning: " + env.Target() + ": " + task.Warning)
	}
	return &Task{env: env, id: task.ID, label: spec.Label}, nil
}

// commandLine returns a command as [envs.Task] shows it.
func commandLine(cmd envs.Command) string { return cmp.Or(cmd.Script, text.Quote(cmd.Argv...)) }

// ID returns the task's id on its machine.
func (t *Task) ID() string { return t.id }

// Wait returns the task and the end of its output once it has ended. After a lost
// connection it goes on trying for 10 minutes.
func (t *Task) Wait(ctx context.Context) (s envs.TaskSnapshot, err error) {
	end := t.env.logCall(ctx, "wait", t.label)
	err = t.env.conn.retry(ctx, t.env.opts.Dir, func(machine envs.ExecutionEnv) error {
		s, err = machine.TaskOutput(ctx, t.id, envs.TaskOutputOptions{Wait: math.MaxInt64})
		t.env.conn.use.seeTask(s.Task)
		return err
	})
	end(taskResult(s.Task), err)
	return s, err
}

// taskResult describes a task's end for the log.
func taskResult(task envs.Task) callResult {
	switch {
	case task.Outcome == envs.TaskSucceeded || task.Outcome == "":
		return callResult{}
	case task.Outcome == envs.TaskFailed && task.Exit.Code > 0:
		return callResult{outcome: callFailed, detail: fmt.Sprint("exit code ", task.Exit.Code)}
	}
	return callResult{outcome: callFailed, detail: cmp.Or(task.Reason, string(task.Outcome))}
}

// Output returns the task's state and a piece of its output.
func (t *Task) Output(ctx context.Context, opts envs.TaskOutputOptions) (s envs.TaskSnapshot, err error) {
	err = t.env.Do(ctx, func(machine envs.ExecutionEnv) error {
		s, err = machine.TaskOutput(ctx, t.id, opts)
		t.env.conn.use.seeTask(s.Task)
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
	return t.env.DoLogged(ctx, "stop", t.label, func(machine envs.ExecutionEnv) error {
		task, err := machine.StopTask(ctx, t.id)
		t.env.conn.use.seeTask(task)
		return err
	})
}
