// Package schema checks what agents send against JSON Schemas of draft 2020-12.
//
// It is not a library's work because the one library that is as exact compiles five
// drafts' metaschemas in its init, which more than doubles the time that any awf
// command takes to start. The tests hold this package to that library's verdicts.
package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/awf/awf/internal/wfaproto"
)

const maxViolations = 50

// Schema is a compiled schema. Nil stands for plain text.
type Schema struct {
	source json.RawMessage
	root   *node
}

// Compile compiles a schema that refers to nothing outside itself.
func Compile(source json.RawMessage) (*Schema, error) {
	if len(source) == 0 {
		return nil, nil
	}
	s := &Schema{source: source}
	document, err := decode(string(source))
	if err == nil {
		s.root, err = compile(document)
	}
	if err == nil && slices.Contains(s.root.try(nil, "", nil).violations, violation{"", endless}) {
		err = errors.New(endless)
	}
	if err != nil {
		return nil, fmt.Errorf("bad schema: %w", err)
	}
	return s, nil
}

func (s *Schema) String() string { return string(s.source) }

// Check returns input as canonical JSON, or what is wrong with it.
func (s *Schema) Check(input wfaproto.Input) (value json.RawMessage, violations []string) {
	text := input.Text + string(input.JSON)
	var document any
	switch {
	case s == nil && input.Fields != nil:
		return nil, []string{"this takes text, not flags"}
	case s == nil:
		return encode(strings.TrimSuffix(text, "\n")), nil
	case input.Fields != nil || strings.TrimSpace(text) == "":
		document = s.fromFlags(input.Fields)
	default:
		var err error
		if document, err = decode(text); err != nil {
			return nil, []string{"it is not JSON: " + err.Error()}
		}
	}
	for _, v := range s.root.try(document, "", nil).violations {
		violations = append(violations, v.String())
	}
	if violations == nil {
		return encode(document), nil
	}
	return nil, violations
}

// fromFlags gives each flag the type that the schema has for it.
func (s *Schema) fromFlags(fields map[string][]string) map[string]any {
	object := map[string]any{}
	for name, words := range fields {
		property := part(forms(s.root), func(n *node) *node { return n.named["properties"][name] })
		if len(words) == 0 {
			continue
		}
		if !allows(property, "array") {
			object[name] = fromWord(words[len(words)-1], property)
			continue
		}
		items := []any{}
		for _, word := range words {
			value := fromWord(word, part(property, func(n *node) *node { return n.one["items"] }))
			if whole, isArray := fromWord(word, property).([]any); isArray && len(words) == 1 {
				items = whole
			} else {
				items = append(items, value)
			}
		}
		object[name] = items
	}
	return object
}

func fromWord(word string, forms []*node) any {
	if allows(forms, "string") || slices.ContainsFunc(forms, func(n *node) bool { return slices.Contains(n.allowed["enum"], any(word)) }) {
		return word
	} else if value, err := decode(word); err == nil {
		return value
	}
	return word
}

func allows(forms []*node, kind string) bool {
	return slices.ContainsFunc(forms, func(n *node) bool { return slices.Contains(n.types, kind) })
}

// forms returns n, which may be nil, and all else that describes the same value.
func forms(n *node) (found []*node) {
	for pending := []*node{n}; len(pending) > 0; pending = pending[1:] {
		if n := pending[0]; n != nil && !slices.Contains(found, n) {
			found, pending = append(found, n), slices.Concat(pending, []*node{n.ref}, n.list["allOf"], n.list["anyOf"], n.list["oneOf"])
		}
	}
	return found
}

// part returns the forms of an item or a member.
func part(whole []*node, pick func(*node) *node) (found []*node) {
	for _, n := range whole {
		found = append(found, forms(pick(n))...)
	}
	return found
}
