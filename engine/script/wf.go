package script

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"

	"github.com/awf/awf/engine"
	"github.com/awf/awf/internal/targets"
)

// workflow returns main's argument.
func (in *interpreter) workflow() starlark.Value {
	return &starlarkstruct.Module{Name: "wf", Members: starlark.StringDict{
		"args":        stringList(in.run.Args()),
		"env":         &envValue{in: in, env: in.run.Env()},
		"local":       &envValue{in: in, env: in.run.Local()},
		"catch":       builtin("catch", in.catch),
		"id":          starlark.String(in.run.ID()),
		"agent":       builtin("agent", in.agent),
		"each":        builtin("each", in.each),
		"parallel":    builtin("parallel", in.parallel),
		"stage":       builtin("stage", in.stage),
		"targets":     builtin("targets", expandTargets),
		"inventory":   builtin("inventory", readInventory),
		"tool":        builtin("tool", in.tool),
		"ask":         builtin("ask", in.ask),
		"participant": builtin("participant", in.participant),
		"receive":     builtin("receive", in.receive),
		"route":       builtin("route", in.route),
		"copy":        builtin("copy", in.copy),
		"log":         builtin("log", in.log),
		"open":        builtin("open", in.open),
		"sleep":       builtin("sleep", in.sleep),
		"secret":      builtin("secret", in.secret),
		"usage":       builtin("usage", in.usage),
		"stop":        builtin("stop", stop),
	}}
}

func (in *interpreter) log(c call) (starlark.Value, error) {
	var value starlark.Value
	if err := c.unpack("text", &value); err != nil {
		return nil, err
	}
	if err := checkPrintable(value); err != nil {
		return nil, fmt.Errorf("%s: %w", c.name, err)
	}
	message, ok := starlark.AsString(value)
	if !ok {
		message = value.String()
	}
	in.run.LogContext(in.ctx, message)
	return starlark.None, nil
}

func (in *interpreter) secret(c call) (starlark.Value, error) {
	var text string
	if err := c.unpack("text", &text); err != nil {
		return nil, err
	}
	return starlark.String(text), in.run.Secret(text)
}

func (in *interpreter) usage(c call) (starlark.Value, error) {
	if err := c.unpack(); err != nil {
		return nil, err
	}
	return usageValue(in.run.Usage()), nil
}

func usageValue(used engine.Usage) starlark.Value {
	return record("usage", starlark.StringDict{
		"turns":         starlark.MakeInt(used.Turns),
		"input_tokens":  starlark.MakeInt64(used.InputTokens),
		"output_tokens": starlark.MakeInt64(used.OutputTokens),
		"cost_usd":      starlark.Float(used.CostUSD),
	})
}

func (in *interpreter) sleep(c call) (starlark.Value, error) {
	var d durationArg
	if err := c.unpack("duration", &d); err != nil {
		return nil, err
	}
	return starlark.None, in.block(func(ctx context.Context) error {
		return in.run.Sleep(ctx, time.Duration(d))
	})
}

func (in *interpreter) open(c call) (starlark.Value, error) {
	var target targetArg
	var opts engine.OpenOptions
	var sudo sudoArg
	err := c.unpack(
		"target", &target,
		"cwd??", &opts.Dir,
		"sudo?", &sudo,
		"login?", &opts.Login,
		"via??", &opts.Via,
		"via_on??", &opts.ViaOn,
	)
	if err != nil {
		return nil, err
	}
	opts.Sudo = sudo.root
	opts.SudoUser = sudo.user
	return &envValue{in: in, env: in.run.Open(string(target), opts)}, nil
}

func expandTargets(c call) (starlark.Value, error) {
	var list string
	if err := c.unpack("targets", &list); err != nil {
		return nil, err
	}
	names, err := targets.Expand(list)
	return stringList(names), err
}

func stop(c call) (starlark.Value, error) {
	var reason string
	if err := c.unpack("reason", &reason); err != nil {
		return nil, err
	}
	return nil, &engine.StopError{Reason: reason}
}

func (in *interpreter) catch(c call) (starlark.Value, error) {
	var fn starlark.Callable
	if err := c.unpack("fn", &fn); err != nil {
		return nil, err
	}

	value, err := starlark.Call(c.thread, fn, nil, nil)
	if err == nil {
		return record("caught", starlark.StringDict{
			"ok":    starlark.True,
			"value": value,
			"error": starlark.None,
		}), nil
	}
	if _, stopped := errors.AsType[*engine.StopError](err); stopped || in.ctx.Err() != nil {
		return nil, err
	}
	return record("caught", starlark.StringDict{
		"ok":    starlark.False,
		"value": starlark.None,
		"error": record("error", starlark.StringDict{
			"kind":    starlark.String(kindOf(err)),
			"message": starlark.String(err.Error()),
		}),
	}), nil
}
