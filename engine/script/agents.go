package script

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"

	"github.com/awf/awf/engine"
	"github.com/awf/awf/envs"
)

// opaque is a Go value that a script can hold and pass on.
type opaque[T any] struct {
	*starlarkstruct.Module
	value T
}

func (o opaque[T]) Type() string { return o.Name }

func (in *interpreter) agent(c call) (starlark.Value, error) {
	var key string
	var opts engine.AgentOptions
	var env *envValue
	var command envs.Command
	tools := new(starlark.Dict)
	if err := c.unpack("key", &key, "harness??", &opts.Harness, "model??", &opts.Model, "env??", &env, "cwd??", &opts.Dir, "tools??", &tools,
		"access??", (*string)(&opts.Access), "args??", (*wordsArg)(&opts.Args), "command??", (*commandArg)(&command)); err != nil {
		return nil, err
	}
	if opts.Command = command.Argv; command.Script != "" {
		opts.Command = []string{"sh", "-c", command.Script}
	}
	if env != nil {
		opts.Env = env.env
	}
	opts.Tools = map[string]*engine.Tool{}
	for name, value := range tools.Entries() {
		word, isString := starlark.AsString(name)
		tool, isTool := value.(opaque[*engine.Tool])
		if !isString || !isTool {
			return nil, fmt.Errorf("agent: tools maps names to values of wf.tool, not %s to %s", name.Type(), value.Type())
		}
		opts.Tools[word] = tool.value
	}
	agent, err := in.run.Agent(key, opts)
	if err != nil {
		return nil, err
	}
	return opaque[*engine.Agent]{&starlarkstruct.Module{Name: "agent", Members: starlark.StringDict{
		"key": starlark.String(key),
		"run": builtin("run", func(c call) (starlark.Value, error) { return in.operate(c, agent) }),
	}}, agent}, nil
}

func (in *interpreter) operate(c call, agent *engine.Agent) (_ starlark.Value, err error) {
	var prompt string
	var opts engine.OperationOptions
	var schema starlark.Value
	if err := c.unpack("prompt", &prompt, "schema??", &schema, "timeout??", (*durationArg)(&opts.Timeout)); err != nil {
		return nil, err
	}
	if schema != nil {
		if opts.Schema, err = toJSON(c.thread, "the schema", schema); err != nil {
			return nil, err
		}
	}
	var outcome engine.Outcome
	if err := in.block(func(ctx context.Context) (err error) {
		if outcome, err = agent.Run(ctx, prompt, opts); ctx.Err() != nil {
			return context.Cause(ctx) // this thread may not go on
		}
		return err
	}); err != nil {
		return nil, outsideError{err}
	}
	value, err := fromJSON(c.thread, outcome.Value)
	return record("outcome", starlark.StringDict{
		"kind":     starlark.String(outcome.Kind),
		"answered": starlark.Bool(outcome.Kind == engine.OutcomeAnswered),
		"value":    value,
		"reason":   starlark.String(outcome.Reason),
	}), err
}

func (in *interpreter) tool(c call) (_ starlark.Value, err error) {
	var description string
	var handler starlark.Callable
	var schema, timeout starlark.Value
	if err := c.unpack("description", &description, "handler", &handler, "input??", &schema, "timeout?", &timeout); err != nil {
		return nil, err
	}
	var opts engine.ToolOptions
	if timeout == starlark.None {
		opts.Timeout = time.Duration(-1)
	} else if timeout != nil {
		err = (*durationArg)(&opts.Timeout).Unpack(timeout)
	}
	if schema != nil && err == nil {
		opts.Input, err = toJSON(c.thread, "the schema", schema)
	}
	if err != nil {
		return nil, fmt.Errorf("tool: %w", err)
	}
	tool, err := engine.NewTool(description, func(ctx context.Context, input json.RawMessage) (output json.RawMessage, err error) {
		err = in.thread(ctx, func(thread *starlark.Thread) error {
			value, err := fromJSON(thread, input)
			if err == nil {
				value, err = starlark.Call(thread, handler, starlark.Tuple{value}, nil)
			}
			if err == nil {
				output, err = toJSON(thread, "the tool's output", value)
			}
			return err
		})
		return output, err
	}, opts)
	return opaque[*engine.Tool]{&starlarkstruct.Module{Name: "tool"}, tool}, err
}
