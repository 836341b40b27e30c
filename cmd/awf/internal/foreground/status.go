package foreground

import (
	"errors"
	"fmt"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/hint"
)

// exitInterrupted is the exit code of a program that Ctrl-C has ended.
const exitInterrupted = 130

// Unreachable returns the status for a target that could not be opened.
func Unreachable(err error) error {
	if cli.Signalled(err) {
		return err
	}
	return cli.Exit(cli.ExitNoHost, err)
}

// OnHost names the target of a failed call. A lost connection exits with 255.
func OnHost(target string, err error) error {
	if err == nil || cli.Signalled(err) {
		return err
	}
	err = fmt.Errorf("%s: %w", target, err)
	if envs.KindOf(err) == envs.ErrConnectionLost {
		return Unreachable(err)
	}
	return err
}

// TaskStatus returns an error that carries the exit code for a task that has ended.
func TaskStatus(target string, task envs.Task) error {
	code := task.Exit.Code
	failedByItself := task.Outcome == envs.TaskFailed && task.Reason == "" && code > 0
	switch {
	case task.Outcome == envs.TaskTimedOut:
		code = cli.ExitTimeout
	case task.Outcome == envs.TaskSucceeded || failedByItself:
		return cli.Exit(code, nil)
	case code <= 0:
		code = cli.ExitNoCode
	}

	why := string(task.Outcome)
	if task.Reason != "" {
		why += ": " + task.Reason
	}
	return cli.Exit(code, fmt.Errorf("%s: task %s %s", target, task.ID, why))
}

// Status turns what [Run] returned into an error that carries the exit code.
func Status(target string, exit envs.Exit, err error) error {
	if err == nil {
		return cli.Exit(exit.Code, nil)
	}
	if cli.Signalled(err) {
		return err
	}
	kind := envs.KindOf(err)
	err = fmt.Errorf("%s: %w", target, err)
	switch {
	case kind == envs.ErrConnectionLost:
		err = hint.With(err, "the command may have run, in whole or in part; check before running it again")
		return cli.Exit(cli.ExitNoHost, err)
	case kind == envs.ErrCallback || errors.Is(err, ErrDetached):
		return cli.Exit(cli.ExitNoHost, err)
	case errors.Is(err, errInterrupted):
		return cli.Exit(exitInterrupted, err)
	case kind == envs.ErrTimeout:
		return cli.Exit(cli.ExitTimeout, err)
	case kind == envs.ErrSpawn && errors.Is(err, envs.ErrNotFound):
		return cli.Exit(cli.ExitNotFound, err)
	}
	return cli.Exit(cli.ExitCannotStart, err)
}
