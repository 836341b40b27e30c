package script

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"go.starlark.net/starlark"

	"github.com/awf/awf/engine"
)

func (in *interpreter) stage(c call) (starlark.Value, error) {
	var name string
	var fn starlark.Callable
	if err := c.unpack("name", &name, "fn", &fn); err != nil {
		return nil, err
	}
	saved, err := in.run.Stage(in.ctx, name, func(ctx context.Context) (json.RawMessage, error) {
		outer := in.ctx
		in.ctx = ctx
		defer func() { in.ctx = outer }()

		value, err := starlark.Call(c.thread, fn, nil, nil)
		if err != nil {
			return nil, err
		}
		return toExactJSON(c.thread, fmt.Sprintf("the value of stage %q", name), value)
	})
	if err != nil {
		return nil, err
	}
	return fromJSON(c.thread, saved)
}

// countArg is an argument that is a whole number and not negative.
type countArg int

func (n *countArg) Unpack(v starlark.Value) error {
	count, err := starlark.AsInt32(v)
	if err != nil || count < 0 {
		return fmt.Errorf("got %s, want a number of items, 0 or more", v)
	}
	*n = countArg(count)
	return nil
}

func (in *interpreter) each(c call) (starlark.Value, error) {
	var name string
	var iterable starlark.Iterable
	var fn starlark.Callable
	var opts engine.EachOptions
	var key starlark.Callable
	err := c.unpack(
		"name", &name,
		"items", &iterable,
		"fn", &fn,
		"limit??", (*limitArg)(&opts.Limit),
		"key??", &key,
		"tolerate??", (*countArg)(&opts.Tolerate),
		"wave??", (*limitArg)(&opts.Wave),
	)
	if err != nil {
		return nil, err
	}
	items := slices.Collect(starlark.Elements(iterable))
	names, err := nameItems(c.thread, items, key)
	if err != nil {
		return nil, err
	}

	runItem := func(ctx context.Context, i int) (json.RawMessage, error) {
		return in.jsonFromThread(ctx, func(thread *starlark.Thread) (json.RawMessage, error) {
			value, err := starlark.Call(thread, fn, starlark.Tuple{items[i]}, nil)
			if err != nil {
				return nil, err
			}
			return toExactJSON(thread, "the value of item "+names[i].Name, value)
		})
	}
	var saved json.RawMessage
	err = in.block(func(ctx context.Context) (err error) {
		saved, err = in.run.EachWith(ctx, name, names, opts, runItem)
		return err
	})
	if err != nil {
		return nil, err
	}
	return fromJSON(c.thread, saved)
}

func (in *interpreter) parallel(c call) (starlark.Value, error) {
	var iterable starlark.Iterable
	var limit limitArg
	if err := c.unpack("fns", &iterable, "limit??", &limit); err != nil {
		return nil, err
	}
	fns := slices.Collect(starlark.Elements(iterable))
	for i, fn := range fns {
		if _, ok := fn.(starlark.Callable); !ok {
			const format = "parallel: item %d is a %s, not a function: put lambda: before a call"
			return nil, fmt.Errorf(format, i, fn.Type())
		}
	}

	values := make([]starlark.Value, len(fns))
	err := in.block(func(ctx context.Context) error {
		return engine.Parallel(ctx, len(fns), int(limit), func(ctx context.Context, i int) error {
			return in.thread(ctx, func(thread *starlark.Thread) (err error) {
				values[i], err = starlark.Call(thread, fns[i], nil, nil)
				return err
			})
		})
	})
	return starlark.NewList(values), err
}
