package script

import (
	"maps"
	"slices"

	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"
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

// builtin makes a Go function callable from a script.
func builtin(name string, fn func(call) (starlark.Value, error)) *starlark.Builtin {
	return starlark.NewBuiltin(name, func(
		thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple,
	) (starlark.Value, error) {
		return fn(call{thread: thread, name: name, args: args, kwargs: kwargs})
	})
}

// opaque is a Go value that a script can hold and pass on. The script sees only the module's members.
type opaque[T any] struct {
	*starlarkstruct.Module
	value T
}

func newOpaque[T any](typeName string, value T, members starlark.StringDict) opaque[T] {
	return opaque[T]{Module: &starlarkstruct.Module{Name: typeName, Members: members}, value: value}
}

func (o opaque[T]) Type() string { return o.Name }

// String shows the key of an agent or a participant, which tells it from the others.
func (o opaque[T]) String() string {
	if key, ok := o.Members["key"].(starlark.String); ok {
		return "<" + o.Name + " " + string(key) + ">"
	}
	return o.Module.String()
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
		// SetKey cannot fail, since the dict is not frozen and a string can be hashed.
		_ = dict.SetKey(starlark.String(key), starlark.String(items[key]))
	}
	return dict
}
