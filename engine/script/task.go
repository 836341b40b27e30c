package script

import (
	"context"
	"math"
	"time"

	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"

	"github.com/awf/awf/engine"
	"github.com/awf/awf/envs"
)

// taskValue implements the methods of a task that a script has started.
type taskValue struct {
	*envValue
	task *engine.Task
}

func (e *envValue) task(c call) (starlark.Value, error) {
	var spec envs.TaskSpec
	err := c.unpack(
		"script", (*commandArg)(&spec.Command),
		"label??", &spec.Label,
		"key??", &spec.Key,
		"cwd??", &spec.Command.Dir,
		"env??", (*variablesArg)(&spec.Command.Env),
		"timeout??", (*durationArg)(&spec.Command.Timeout),
	)
	if err != nil {
		return nil, err
	}

	t := taskValue{envValue: e}
	err = e.block(func(ctx context.Context) (err error) {
		t.task, err = e.in.run.StartTask(ctx, e.env, spec)
		return err
	})
	if err != nil {
		return nil, err
	}
	return t.module(t.task.ID()), nil
}

// module returns the task as a script sees it.
func (t taskValue) module(id string) starlark.Value {
	return &starlarkstruct.Module{Name: "task", Members: starlark.StringDict{
		"id":     starlark.String(id),
		"wait":   builtin("wait", t.wait),
		"output": builtin("output", t.output),
		"input":  builtin("input", t.input),
		"stop":   builtin("stop", t.stop),
	}}
}

func (t taskValue) wait(c call) (starlark.Value, error) {
	if err := c.unpack(); err != nil {
		return nil, err
	}
	var snapshot envs.TaskSnapshot
	err := t.block(func(ctx context.Context) (err error) {
		snapshot, err = t.task.Wait(ctx)
		return err
	})
	var code starlark.Value = starlark.None
	if snapshot.Exit.Code >= 0 {
		code = starlark.MakeInt(snapshot.Exit.Code)
	}
	return record("ending", starlark.StringDict{
		"ok":      starlark.Bool(snapshot.Outcome == envs.TaskSucceeded),
		"outcome": starlark.String(snapshot.Outcome),
		"code":    code,
		"reason":  starlark.String(snapshot.Reason),
		"output":  starlark.String(snapshot.Output),
	}), err
}

func (t taskValue) output(c call) (starlark.Value, error) {
	var opts envs.TaskOutputOptions
	if err := c.unpack("until??", &opts.Until, "timeout??", (*durationArg)(&opts.Wait)); err != nil {
		return nil, err
	}
	if opts.Until != "" && opts.Wait == 0 {
		opts.Wait = time.Duration(math.MaxInt64)
	}
	var snapshot envs.TaskSnapshot
	err := t.block(func(ctx context.Context) (err error) {
		snapshot, err = t.task.Output(ctx, opts)
		return err
	})
	return starlark.String(snapshot.Output), err
}

func (t taskValue) input(c call) (starlark.Value, error) {
	var data dataArg
	var eof bool
	if err := c.unpack("data?", &data, "eof?", &eof); err != nil {
		return nil, err
	}
	return starlark.None, t.block(func(ctx context.Context) error {
		return t.task.Input(ctx, envs.TaskInput{Data: []byte(data), EOF: eof})
	})
}

func (t taskValue) stop(c call) (starlark.Value, error) {
	if err := c.unpack(); err != nil {
		return nil, err
	}
	return starlark.None, t.block(t.task.Stop)
}
