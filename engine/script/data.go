package script

import (
	"encoding/json"
	"fmt"
	"unicode/utf8"

	starlarkjson "go.starlark.net/lib/json"
	"go.starlark.net/starlark"

	"github.com/awf/awf/internal/hint"
)

// toJSON encodes a value that has to be data.
func toJSON(thread *starlark.Thread, what string, value starlark.Value) (json.RawMessage, error) {
	encoded, err := starlark.Call(thread, starlarkjson.Module.Members["encode"], starlark.Tuple{value}, nil)
	if err != nil {
		return nil, hint.With(fmt.Errorf("%s is not data: %v", what, err), "use None, booleans, numbers, strings, lists, and dicts with string keys")
	}
	return json.RawMessage(encoded.(starlark.String)), nil
}

// toSaved is toJSON for a value that must come back exactly.
func toSaved(thread *starlark.Thread, what string, value starlark.Value) (json.RawMessage, error) {
	encoded, err := toJSON(thread, what, value)
	if err == nil && !isText(value) {
		return nil, hint.With(fmt.Errorf("%s holds a string that is not UTF-8, which cannot be saved exactly", what), "write such data to a file, and return its path")
	}
	return encoded, err
}

// isText takes a value that has been encoded, and so holds no cycle.
func isText(value starlark.Value) bool {
	var parts []starlark.Value
	switch v := value.(type) {
	case starlark.String:
		return utf8.ValidString(string(v))
	case starlark.IterableMapping:
		for _, item := range v.Items() {
			parts = append(parts, item...)
		}
	case starlark.Iterable:
		for item := range starlark.Elements(v) {
			parts = append(parts, item)
		}
	case starlark.HasAttrs:
		for _, name := range v.AttrNames() {
			field, _ := v.Attr(name)
			parts = append(parts, field)
		}
	}
	for _, part := range parts {
		if !isText(part) {
			return false
		}
	}
	return true
}

func fromJSON(thread *starlark.Thread, encoded json.RawMessage) (starlark.Value, error) {
	if len(encoded) == 0 {
		return starlark.None, nil
	}
	return starlark.Call(thread, starlarkjson.Module.Members["decode"], starlark.Tuple{starlark.String(encoded)}, nil)
}
