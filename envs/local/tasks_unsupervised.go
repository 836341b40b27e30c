package local

import (
	"context"
	"fmt"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/text"
)

// unsupervisedTail bounds the output like that of a snapshot.
var unsupervisedTail = envs.Tail{Bytes: 50 << 10, Lines: 2000}

// runUnsupervised runs a command in the foreground on a machine that cannot keep tasks, for
// the reason that storeErr gives. The command has no log, and is stopped when the wait is over.
func (e *env) runUnsupervised(ctx context.Context, spec envs.TaskSpec, storeErr error) (envs.Task, error) {
	cmd := spec.Command
	ownTimeout := cmd.Timeout > 0 && cmd.Timeout <= spec.Foreground.Wait
	if !ownTimeout {
		cmd.Timeout = spec.Foreground.Wait
	}
	started := time.Now().UTC()
	result, err := e.Exec(ctx, cmd, envs.ExecOptions{MergeStderr: true, Tail: unsupervisedTail})
	task := envs.Task{
		Label: spec.Label, Owner: spec.Owner, Command: cmd.Script, Dir: e.ResolveDir(cmd.Dir),
		State: envs.TaskDone, Outcome: envs.TaskFailed, Exit: result.Exit,
		Accepted: started, Started: started, Ended: time.Now().UTC(),
		OutputSize: result.StdoutDropped + int64(len(result.Stdout)),
		Tail:       string(result.Stdout), TailOffset: result.StdoutDropped,
	}
	if cmd.Script == "" {
		task.Command = text.Quote(cmd.Argv...)
	}

	switch {
	case err != nil && (envs.KindOf(err) != envs.ErrTimeout || ctx.Err() != nil):
		return envs.Task{}, err
	case err != nil && ownTimeout:
		task.Outcome = envs.TaskTimedOut
		task.Reason = fmt.Sprint("it ran for ", cmd.Timeout)
	case err != nil:
		task.Outcome = envs.TaskTimedOut
		task.Reason = fmt.Sprintf("it was stopped after %v, because awf %v; %s",
			cmd.Timeout.Round(time.Second), storeErr, hint.Of(storeErr))
	case result.OK():
		task.Outcome = envs.TaskSucceeded
	}
	return task, nil
}
