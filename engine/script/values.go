package script

import (
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"time"

	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"

	"github.com/awf/awf/internal/text"
)

// call is one call of a built-in function.
type call struct {
	thread *starlark.Thread
	name   string
	args   starlark.Tuple
	kwargs []starlark.Tuple
}

// unpackArgs is a variable so that the test of promised parameters can see what each call declares.
var unpackArgs = starlark.UnpackArgs

// unpack stores the call's arguments in variables. It takes the pairs of [starlark.UnpackArgs]:
// a name that ends in "?" is optional, and one that ends in "??" also treats None as absent.
func (c call) unpack(pairs ...any) error {
	return unpackArgs(c.name, c.args, c.kwargs, pairs...)
}

func builtin(name string, fn func(call) (starlark.Value, error)) *starlark.Builtin {
	return starlark.NewBuiltin(name, func(thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
		return fn(call{thread, name, args, kwargs})
	})
}

// record returns a value with fixed fields.
func record(name string, fields starlark.StringDict) starlark.Value {
	return starlarkstruct.FromStringDict(starlark.String(name), fields)
}

func stringList(items []string) *starlark.List {
	values := make([]starlark.Value, len(items))
	for i, item := range items {
		values[i] = starlark.String(item)
	}
	return starlark.NewList(values)
}

func stringDict(items map[string]string) *starlark.Dict {
	dict := starlark.NewDict(len(items))
	for _, key := range slices.Sorted(maps.Keys(items)) {
		_ = dict.SetKey(starlark.String(key), starlark.String(items[key])) // A new dict takes any string.
	}
	return dict
}

// durationArg is an argument such as "90s".
type durationArg time.Duration

func (d *durationArg) Unpack(v starlark.Value) error {
	s, ok := v.(starlark.String)
	if !ok {
		return fmt.Errorf(`got %s, want a duration such as "90s"`, v.Type())
	}
	parsed, err := text.ParseDuration(string(s))
	*d = durationArg(parsed)
	return err
}

// dataArg is an argument that is a string or bytes.
type dataArg string

func (d *dataArg) Unpack(v starlark.Value) error {
	switch v := v.(type) {
	case starlark.String:
		*d = dataArg(v)
	case starlark.Bytes:
		*d = dataArg(v)
	default:
		return fmt.Errorf("got %s, want string or bytes", v.Type())
	}
	return nil
}

// variablesArg is an argument that is a dict of strings.
type variablesArg map[string]string

func (m *variablesArg) Unpack(v starlark.Value) error {
	dict, ok := v.(*starlark.Dict)
	if !ok {
		return fmt.Errorf("got %s, want dict", v.Type())
	}
	*m = variablesArg{}
	for key, value := range dict.Entries() {
		name, nameOK := starlark.AsString(key)
		content, contentOK := starlark.AsString(value)
		if !nameOK || !contentOK {
			return fmt.Errorf("got %s: %s, want two strings", key, value.Type())
		}
		(*m)[name] = content
	}
	return nil
}

// modeArg is an argument that holds permissions.
type modeArg fs.FileMode

func (m *modeArg) Unpack(v starlark.Value) error {
	mode, err := starlark.AsInt32(v)
	if err != nil || mode < 1 || mode > int(fs.ModePerm) {
		return fmt.Errorf("got %s, want permissions from 0o001 to 0o777", v)
	}
	*m = modeArg(mode)
	return nil
}
