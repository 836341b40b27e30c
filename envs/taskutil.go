package envs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	maxStartWait = 10 * time.Minute
	// stopLimit bounds the stop after a cancel. It allows for a task that ignores TERM, on a slow link.
	stopLimit = 5 * time.Second
)

// RunTask starts a task and waits for its end, for at most wait (up to 10
// minutes). After that the task goes on, detached. One that ends in time sends no
// notification. Cancelling ctx stops the task; losing the connection does not.
// The snapshot names the task even with an error, if it was accepted.
func RunTask(ctx context.Context, env Tasks, spec TaskSpec, wait time.Duration) (TaskSnapshot, error) {
	if wait < 0 || wait > maxStartWait {
		err := fmt.Errorf("the wait must be from 0 to %v", maxStartWait)
		return TaskSnapshot{}, &Error{Kind: ErrInvalid, Op: "start task", Err: err}
	}
	if spec.Foreground != nil {
		err := errors.New("a spec with a Foreground has its own wait: pass it to StartTask")
		return TaskSnapshot{}, &Error{Kind: ErrInvalid, Op: "start task", Err: err}
	}
	task, err := env.StartTask(ctx, spec)
	if err != nil || wait == 0 {
		return TaskSnapshot{Task: task}, err
	}
	snapshot, err := env.TaskOutput(ctx, task.ID, TaskOutputOptions{Wait: wait})

	cleanupCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopLimit)
	defer cancel()
	switch {
	case err != nil && ctx.Err() != nil:
		stopped, stopErr := env.StopTask(cleanupCtx, task.ID)
		if stopErr == nil {
			task = stopped
		}
		return TaskSnapshot{Task: task}, errors.Join(err, stopErr)
	case err != nil:
		return TaskSnapshot{Task: task}, err
	case snapshot.State == TaskDone:
		_ = env.Acknowledge(cleanupCtx, task.ID) // If this fails, the owner is merely told twice.
	}
	snapshot.Warning = task.Warning
	return snapshot, nil
}

// FindTask returns the id that name stands for. In this order, name is an id, a task's
// label, the start of just one id, or the name of a kept shell. A label that several
// tasks share means the running one if just one is running, and otherwise the newest.
func FindTask(ctx context.Context, env Tasks, name string) (string, error) {
	if isTaskID(name) {
		return name, nil
	}
	tasks, err := env.ListTasks(ctx, "")
	if err != nil {
		return "", err
	}
	var labelled, shells []Task
	var prefixed []string
	for _, task := range slices.Backward(tasks) {
		switch {
		case task.Label != name || name == "":
		case isKeptShell(task):
			shells = append(shells, task)
		default:
			labelled = append(labelled, task)
		}
		if strings.HasPrefix(task.ID, name) && len(name) > len("b_") {
			prefixed = append(prefixed, task.ID)
		}
	}
	switch {
	case len(labelled) > 0:
		return runningOrNewest(labelled), nil
	case len(prefixed) == 1:
		return prefixed[0], nil
	case len(shells) > 0:
		return runningOrNewest(shells), nil
	case len(prefixed) == 0:
		return "", &Error{Kind: ErrNotFound, Err: fmt.Errorf("no task has the id or label %q", name)}
	}
	err = fmt.Errorf("%q starts %d ids, among them %s and %s", name, len(prefixed), prefixed[0], prefixed[1])
	return "", &Error{Kind: ErrInvalid, Err: err}
}

// isKeptShell reports whether a task has the form that "awf shell --keep" gives it.
func isKeptShell(task Task) bool { return task.Terminal && task.Key == "shell:"+task.Label }

// runningOrNewest returns the id of the only running task, or else that of the first.
func runningOrNewest(newestFirst []Task) string {
	var running []string
	for _, task := range newestFirst {
		if task.State == TaskRunning {
			running = append(running, task.ID)
		}
	}
	if len(running) == 1 {
		return running[0]
	}
	return newestFirst[0].ID
}

// isTaskID reports whether name has the form of a whole [Task.ID].
func isTaskID(name string) bool {
	digits, ok := strings.CutPrefix(name, "b_")
	return ok && len(digits) == 8 && strings.Trim(digits, "0123456789abcdef") == ""
}
