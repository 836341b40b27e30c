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
	if err := checkEncodable(value); err != nil {
		return nil, fmt.Errorf("%s is refused: %w", what, err)
	}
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
	if text, ok := value.(starlark.String); ok {
		return utf8.ValidString(string(text))
	}
	for _, part := range partsOf(value) {
		if !isText(part) {
			return false
		}
	}
	return true
}

// partsOf returns the keys, items or fields that a value holds.
func partsOf(value starlark.Value) (parts []starlark.Value) {
	switch v := value.(type) {
	case starlark.Tuple:
		return v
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
	return parts
}

// fromJSON decodes a value that the engine has accepted. Empty input gives None. It sets no
// limit of its own on depth, so that whatever an earlier release has saved can be read.
func fromJSON(thread *starlark.Thread, encoded json.RawMessage) (starlark.Value, error) {
	if len(encoded) == 0 {
		return starlark.None, nil
	}
	decode := starlarkjson.Module.Members["decode"]
	return starlark.Call(thread, decode, starlark.Tuple{starlark.String(encoded)}, nil)
}
