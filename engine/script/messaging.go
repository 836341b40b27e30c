package script

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"go.starlark.net/starlark"

	"github.com/awf/awf/engine"
)

// partyArg is an argument that is an agent or a participant, or the key of one.
type partyArg string

func (p *partyArg) Unpack(v starlark.Value) error {
	switch v := v.(type) {
	case opaque[*engine.Agent]:
		*p = partyArg(v.value.Key())
	case opaque[partyArg]:
		*p = v.value
	case starlark.String:
		*p = partyArg(v)
	default:
		return fmt.Errorf("got %s, want an agent or a participant", v.Type())
	}
	return nil
}

func (in *interpreter) participant(c call) (starlark.Value, error) {
	var key string
	if err := c.unpack("key", &key); err != nil {
		return nil, err
	}
	if err := in.run.Participant(key); err != nil {
		return nil, err
	}
	return newOpaque("participant", partyArg(key), starlark.StringDict{"key": starlark.String(key)}), nil
}

func (in *interpreter) route(c call) (starlark.Value, error) {
	var from, to partyArg
	var opts engine.RouteOptions
	err := c.unpack(
		"a", &from,
		"b", &to,
		"purpose??", &opts.Purpose,
		"both?", &opts.Both,
		"max_messages??", (*limitArg)(&opts.MaxMessages),
		"timeout??", (*durationArg)(&opts.Timeout),
	)
	if err != nil {
		return nil, err
	}
	return starlark.None, in.run.RouteContext(in.ctx, string(from), string(to), opts)
}

func (in *interpreter) ask(c call) (starlark.Value, error) {
	var participant partyArg
	var question string
	var timeout waitArg
	err := c.unpack(
		"participant", &participant,
		"text", &question,
		"timeout??", &timeout,
	)
	if err != nil {
		return nil, err
	}

	var answer string
	var answered bool
	err = in.block(func(ctx context.Context) (err error) {
		answer, answered, err = in.run.Ask(ctx, string(participant), question, time.Duration(timeout))
		return err
	})
	if err != nil || !answered {
		return starlark.None, err
	}
	return starlark.String(answer), nil
}

func (in *interpreter) receive(c call) (starlark.Value, error) {
	var name string
	var timeout waitArg
	if err := c.unpack("name", &name, "timeout??", &timeout); err != nil {
		return nil, err
	}

	var value json.RawMessage
	err := in.block(func(ctx context.Context) (err error) {
		value, err = in.run.Receive(ctx, name, time.Duration(timeout))
		return err
	})
	if err != nil {
		return nil, err
	}
	return fromJSON(c.thread, value)
}
