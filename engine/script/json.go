package script

import (
	"encoding/json"
	"fmt"
	"unicode/utf8"

	starlarkjson "go.starlark.net/lib/json"
	"go.starlark.net/starlark"

	"github.com/awf/awf/internal/hint"
)

// toJSON encodes a value, or fails if it is not plain data. The error calls the value what.
func toJSON(thread *starlark.Thread, what string, value starlark.Value) (json.RawMessage, error) {
	encoded, err := starlark.Call(thread, starlarkjson.Module.Members["encode"], starlark.Tuple{value}, nil)
	if err != nil {
		return nil, hint.With(fmt.Errorf("%s is not data: %v", what, err),
			"use None, booleans, numbers, strings, lists, and dicts with string keys")
	}
	return json.RawMessage(encoded.(starlark.String)), nil
}

// toExactJSON is [toJSON] for a value that is saved for a later attempt. It also refuses strings
// that are not UTF-8, since encoding would change them.
func toExactJSON(thread *starlark.Thread, what string, value starlark.Value) (json.RawMessage, error) {
	encoded, err := toJSON(thread, what, value)
	if err != nil {
		return nil, err
	}
	if !isText(value) {
		return nil, hint.With(fmt.Errorf("%s holds a string that is not UTF-8, which cannot be saved exactly", what),
			"write such data to a file, and return its path")
	}
	return encoded, nil
}

// isText reports whether every string in a value is UTF-8. The value must hold no cycle, which
// is so of any value that [toJSON] has accepted.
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

// fromJSON decodes a value. Empty input gives None.
func fromJSON(thread *starlark.Thread, encoded json.RawMessage) (starlark.Value, error) {
	if len(encoded) == 0 {
		return starlark.None, nil
	}
	decode := starlarkjson.Module.Members["decode"]
	return starlark.Call(thread, decode, starlark.Tuple{starlark.String(encoded)}, nil)
}
