package engine

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/awf/awf/engine/internal/secrets"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/text"
)

// These limit how much of a failed command, and of its output, is shown.
const (
	commandRunes = 120
	tailLines    = 20
	tailBytes    = 4 << 10
)

// ExecOptions adjusts [Env.Exec].
type ExecOptions struct {
	// Stdin is the command's input, by default none.
	Stdin io.Reader
	// AllowFailure makes a non-zero exit a result rather than a [CommandError].
	AllowFailure bool
}

// Exec runs a command to its end and returns its output.
func (e *Env) Exec(ctx context.Context, cmd envs.Command, opts ExecOptions) (result envs.Result, err error) {
	cmd.Login = cmd.Login || e.opts.Login
	end := e.logCall(ctx, "exec", e.conn.run.maskedCommandLine(cmd))
	err = e.Do(ctx, func(env envs.ExecutionEnv) (err error) {
		result, err = env.Exec(ctx, cmd, envs.ExecOptions{Stdin: opts.Stdin})
		failed := err == nil && !result.OK() && !opts.AllowFailure
		if failed || envs.KindOf(err) == envs.ErrTimeout {
			return &CommandError{Command: cmd, Result: result, Err: err, secrets: e.secrets}
		}
		return err
	})
	end(exitResult(result), err)
	return result, err
}

// exitResult describes a command's exit for the log.
func exitResult(result envs.Result) callResult {
	switch {
	case result.Signal != "":
		return callResult{outcome: callFailed, detail: "killed by SIG" + string(result.Signal)}
	case result.Code > 0:
		return callResult{outcome: callFailed, detail: fmt.Sprint("exit code ", result.Code)}
	}
	return callResult{}
}

// maskedCommandLine is [commandLine] without secrets. They are masked before quoting can disguise them.
func (r *Run) maskedCommandLine(cmd envs.Command) string {
	masked := envs.Command{Script: r.mask(cmd.Script)}
	for _, word := range cmd.Argv {
		masked.Argv = append(masked.Argv, r.mask(word))
	}
	return commandLine(masked)
}

// CommandError is a command that ran and did not succeed.
type CommandError struct {
	Command envs.Command
	Result  envs.Result
	// Err is the timeout that stopped the command, or nil if it ended by itself.
	Err error

	// secrets are masked before any text is cut short, which could leave a part of one.
	secrets *secrets.Set
}

func (e *CommandError) Error() string {
	line := strings.TrimSpace(e.Command.Script)
	if len(e.Command.Argv) > 0 {
		line = text.Quote(e.Command.Argv...)
	}
	line = e.secrets.Mask(line)
	first, _, _ := strings.Cut(line, "\n")
	if short := fmt.Sprintf("%.*s", commandRunes, first); short != line {
		line = short + " ..."
	}
	switch {
	case e.Err != nil:
		return fmt.Sprintf("`%s` timed out", line)
	case e.Result.Signal != "":
		return fmt.Sprintf("`%s` was killed by SIG%s", line, e.Result.Signal)
	}
	return fmt.Sprintf("`%s` exited with code %d", line, e.Result.Code)
}

// Unwrap returns Err.
func (e *CommandError) Unwrap() error { return e.Err }

// Detail returns the last lines of the command's outputs, not escaped.
func (e *CommandError) Detail() string {
	return e.tail(envs.Stdout, e.Result.Stdout) + e.tail(envs.Stderr, e.Result.Stderr)
}

func (e *CommandError) tail(stream envs.Stream, output []byte) string {
	output = []byte(e.secrets.Mask(string(output)))
	var shown strings.Builder
	for line := range bytes.Lines(text.Tail(output, tailBytes, tailLines)) {
		fmt.Fprintf(&shown, "%s| %s\n", stream, bytes.TrimRight(line, "\r\n"))
	}
	return shown.String()
}
