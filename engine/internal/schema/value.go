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

const (
	// maxExponent keeps a few bytes, such as 1e999999, from becoming a huge number.
	maxExponent = 1000
	// maxNumberLength bounds exact arithmetic, whose time is quadratic.
	maxNumberLength = 10_000
)

// number returns the exact value of a JSON number.
func number(value any) (*big.Rat, error) {
	text, err := as[json.Number](value)
	if err != nil {
		return nil, err
	}
	if len(text) > maxNumberLength {
		return nil, errors.New("the number is longer than 10,000 characters")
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
