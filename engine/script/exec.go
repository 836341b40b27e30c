package script

import (
	"context"
	"strings"

	"go.starlark.net/starlark"

	"github.com/awf/awf/engine"
	"github.com/awf/awf/envs"
)

func (e *envValue) exec(c call) (starlark.Value, error) {
	var cmd envs.Command
	var stdin dataArg
	check := true
	err := c.unpack(
		"command", (*commandArg)(&cmd),
		"cwd??", &cmd.Dir,
		"env??", (*variablesArg)(&cmd.Env),
		"stdin??", &stdin,
		"timeout??", (*durationArg)(&cmd.Timeout),
		"check?", &check,
	)
	if err != nil {
		return nil, err
	}
	opts := engine.ExecOptions{AllowFailure: !check}
	if stdin != "" {
		opts.Stdin = strings.NewReader(string(stdin))
	}
	var result envs.Result
	err = e.block(func(ctx context.Context) (err error) {
		result, err = e.env.Exec(ctx, cmd, opts)
		return err
	})
	if err != nil {
		return nil, err
	}
	return record("result", starlark.StringDict{
		"code":   starlark.MakeInt(result.Code),
		"ok":     starlark.Bool(result.OK()),
		"stdout": starlark.String(result.Stdout),
		"stderr": starlark.String(result.Stderr),
	}), nil
}
