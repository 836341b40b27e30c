package envs_test

import (
	"context"
	"testing"

	"github.com/awf/awf/envs"
)

type listedTasks struct {
	envs.Tasks
	list []envs.Task
}

func (l listedTasks) ListTasks(context.Context, string) ([]envs.Task, error) { return l.list, nil }

func TestFindTaskChoosesAmongSharedLabels(t *testing.T) {
	task := func(id, label string, state envs.TaskState) envs.Task {
		return envs.Task{ID: id, Label: label, State: state}
	}
	shell := func(id, name string) envs.Task {
		return envs.Task{ID: id, Label: name, Key: "shell:" + name, Terminal: true, State: envs.TaskRunning}
	}
	env := listedTasks{list: []envs.Task{
		task("b_10", "one", envs.TaskRunning), task("b_11", "one", envs.TaskDone), task("b_12", "one", envs.TaskQueued),
		task("b_20", "two", envs.TaskRunning), task("b_21", "two", envs.TaskRunning),
		task("b_30", "none", envs.TaskDone), task("b_31", "none", envs.TaskDone),
		task("b_40", "build", envs.TaskDone), shell("b_41", "build"),
		shell("b_50", "work"),
		task("b_60", "x", envs.TaskDone), shell("b_70", "b_6"),
	}}
	for name, want := range map[string]string{
		"one": "b_10", "two": "b_21", "none": "b_31", "build": "b_40", "work": "b_50", "b_6": "b_60",
	} {
		if got, err := envs.FindTask(t.Context(), env, name); got != want {
			t.Errorf("%s: got %s, %v; want %s", name, got, err, want)
		}
	}
}
