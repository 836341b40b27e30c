package script

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"go.starlark.net/starlark"

	"github.com/awf/awf/engine"
	"github.com/awf/awf/envs"
)

func (in *interpreter) agent(c call) (starlark.Value, error) {
	var key string
	var opts engine.AgentOptions
	var env *envValue
	var command envs.Command
	tools := new(starlark.Dict)
	err := c.unpack(
		"key", &key,
		"harness??", &opts.Harness,
		"model??", &opts.Model,
		"env??", &env,
		"cwd??", &opts.Dir,
		"tools??", &tools,
		"access??", (*string)(&opts.Access),
		"args??", (*wordsArg)(&opts.Args),
		"command??", (*commandArg)(&command),
		"effort??", &opts.Effort,
	)
	if err != nil {
		return nil, err
	}

	opts.Command = command.Argv
	if command.Script != "" {
		opts.Command = []string{"sh", "-c", command.Script}
	}
	if env != nil {
		opts.Env = env.env
	}
	opts.Tools, err = toolsByName(tools)
	if err != nil {
		return nil, err
	}

	agent, err := in.run.Agent(key, opts)
	if err != nil {
		return nil, err
	}
	if known := in.agents[agent]; known != nil {
		return known, nil
	}
	in.agents[agent] = newOpaque("agent", agent, starlark.StringDict{
		"key": starlark.String(key),
		"run": builtin("run", func(c call) (starlark.Value, error) { return in.runAgent(c, agent) }),
	})
	return in.agents[agent], nil
}

func toolsByName(dict *starlark.Dict) (map[string]*engine.Tool, error) {
	tools := map[string]*engine.Tool{}
	for key, value := range dict.Entries() {
		name, isString := starlark.AsString(key)
		tool, isTool := value.(opaque[*engine.Tool])
		if !isString || !isTool {
			const format = "agent: tools maps names to values of wf.tool, not %s to %s"
			return nil, fmt.Errorf(format, key.Type(), value.Type())
		}
		tools[name] = tool.value
	}
	return tools, nil
}

func (in *interpreter) runAgent(c call, agent *engine.Agent) (_ starlark.Value, err error) {
	var prompt string
	var opts engine.OperationOptions
	var schema starlark.Value
	err = c.unpack(
		"prompt", &prompt,
		"schema??", &schema,
		"timeout??", (*durationArg)(&opts.Timeout),
	)
	if err != nil {
		return nil, err
	}
	if schema != nil {
		opts.Schema, err = toJSON(c.thread, "the schema", schema)
		if err != nil {
			return nil, err
		}
	}

	var outcome engine.Outcome
	err = in.block(func(ctx context.Context) (err error) {
		outcome, err = agent.Run(ctx, prompt, opts)
		if ctx.Err() != nil {
			// Run reports a cancellation as an outcome, but a cancelled thread must not go on.
			return context.Cause(ctx)
		}
		return err
	})
	if err != nil {
		return nil, outsideError{err}
	}

	value, err := fromJSON(c.thread, outcome.Value)
	return record("outcome", starlark.StringDict{
		"kind":     starlark.String(outcome.Kind),
		"answered": starlark.Bool(outcome.Kind == engine.OutcomeAnswered),
		"value":    value,
		"reason":   starlark.String(outcome.Reason),
		"usage":    usageValue(outcome.Usage),
	}), err
}

func (in *interpreter) tool(c call) (starlark.Value, error) {
	var description string
	var handler starlark.Callable
	var schema, timeout starlark.Value
	err := c.unpack(
		"description", &description,
		"handler", &handler,
		"input??", &schema,
		"timeout?", &timeout,
	)
	if err != nil {
		return nil, err
	}
	opts, err := toolOptions(c.thread, schema, timeout)
	if err != nil {
		return nil, fmt.Errorf("tool: %w", err)
	}

	handle := func(ctx context.Context, input json.RawMessage) (json.RawMessage, error) {
		return in.jsonFromThread(ctx, func(thread *starlark.Thread) (json.RawMessage, error) {
			return callHandler(thread, handler, input)
		})
	}
	tool, err := engine.NewTool(description, handle, opts)
	return newOpaque("tool", tool, nil), err
}

// toolOptions converts two arguments of wf.tool, each of which is nil if it was left out.
func toolOptions(thread *starlark.Thread, schema, timeout starlark.Value) (opts engine.ToolOptions, err error) {
	switch timeout {
	case nil:
		// The engine has a default.
	case starlark.None:
		opts.Timeout = noTimeout
	default:
		if err := (*durationArg)(&opts.Timeout).Unpack(timeout); err != nil {
			return opts, err
		}
	}
	if schema != nil {
		opts.Input, err = toJSON(thread, "the schema", schema)
	}
	return opts, err
}

// noTimeout is the [engine.ToolOptions] timeout that lets a handler run for ever.
const noTimeout time.Duration = -1

func callHandler(thread *starlark.Thread, handler starlark.Callable, input json.RawMessage) (json.RawMessage, error) {
	argument, err := fromJSON(thread, input)
	if err != nil {
		return nil, err
	}
	output, err := starlark.Call(thread, handler, starlark.Tuple{argument}, nil)
	if err != nil {
		return nil, err
	}
	return toJSON(thread, "the tool's output", output)
}
