package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"
)

// decode reads one JSON value, and keeps its numbers exact.
func decode(text string) (value any, err error) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		return nil, err
	}
	if _, err := decoder.Token(); err != io.EOF {
		return nil, errors.New("more follows the value")
	}
	return value, nil
}

// encode writes what decode returned, with sorted names.
func encode(value any) []byte {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // Whatever was decoded can be encoded.
	return bytes.TrimSpace(encoded.Bytes())
}

func typeOf(value any) string {
	switch value.(type) {
	case bool:
		return "boolean"
	case json.Number:
		return "number"
	case string:
		return "string"
	case []any:
		return "array"
	case map[string]any:
		return "object"
	}
	return "null"
}

// as asserts the type of a decoded value. Its error uses the names of JSON types.
func as[T any](value any) (T, error) {
	typed, ok := value.(T)
	if !ok {
		return typed, fmt.Errorf("got %s, want %s", typeOf(value), typeOf(typed))
	}
	return typed, nil
}

// maxExponent keeps a few bytes, such as 1e999999, from becoming a huge number.
const maxExponent = 1000

// number returns the exact value of a JSON number.
func number(value any) (*big.Rat, error) {
	text, err := as[json.Number](value)
	if err != nil {
		return nil, err
	}
	_, power, _ := strings.Cut(strings.ToLower(string(text)), "e")
	if exponent, _ := strconv.Atoi(power); -maxExponent <= exponent && exponent <= maxExponent {
		if exact, ok := new(big.Rat).SetString(string(text)); ok {
			return exact, nil
		}
	}
	return nil, fmt.Errorf("%s is out of range", text)
}

func isInteger(value any) bool {
	exact, err := number(value)
	return err == nil && exact.IsInt()
}

// equalityKey returns a string that is the same for equal values, such as 1 and 1.0, and for no others.
func equalityKey(value any) string {
	var parts []string
	switch value := value.(type) {
	case json.Number:
		if exact, err := number(value); err == nil {
			return exact.RatString()
		}
	case []any:
		for _, item := range value {
			parts = append(parts, equalityKey(item))
		}
		return "[" + strings.Join(parts, ",") + "]"
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			parts = append(parts, strconv.Quote(name)+equalityKey(value[name]))
		}
		return "{" + strings.Join(parts, ",") + "}"
	}
	return string(encode(value))
}

// eachItem converts the items of a JSON array, and stops at the first error.
func eachItem[T any](array any, convert func(index string, item any) (T, error)) ([]T, error) {
	items, err := as[[]any](array)
	if err != nil {
		return nil, err
	}
	converted := make([]T, len(items))
	for i, item := range items {
		converted[i], err = convert(strconv.Itoa(i), item)
		if err != nil {
			return nil, err
		}
	}
	return converted, nil
}

// eachMember converts the members of a JSON object in the order of their names, and stops at the
// first error.
func eachMember[T any](object any, convert func(name string, member any) (T, error)) (map[string]T, error) {
	members, err := as[map[string]any](object)
	if err != nil {
		return nil, err
	}
	converted := map[string]T{}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		converted[name], err = convert(name, members[name])
		if err != nil {
			return nil, err
		}
	}
	return converted, nil
}

// These convert between a name and its token in a JSON pointer.
var (
	escaper   = strings.NewReplacer("~", "~0", "/", "~1")
	unescaper = strings.NewReplacer("~1", "/", "~0", "~")
)

// child extends a JSON pointer.
func child(pointer, token string) string { return pointer + "/" + escaper.Replace(token) }
