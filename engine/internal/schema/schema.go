// Package schema checks what agents send against JSON Schemas.
package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/awf/awf/internal/control"
)

const maxViolations = 50

// Schema is a compiled schema. Nil stands for plain text.
type Schema struct {
	source   json.RawMessage
	compiled *jsonschema.Schema
}

// Compile compiles a schema of draft 2020-12 that refers to nothing outside itself.
func Compile(source json.RawMessage) (*Schema, error) {
	if len(source) == 0 {
		return nil, nil
	}
	const name = "awf:schema"
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft2020)
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	s := &Schema{source: source}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(source))
	if err == nil {
		err = compiler.AddResource(name, document)
	}
	if err == nil {
		s.compiled, err = compiler.Compile(name)
	}
	if err != nil {
		return nil, fmt.Errorf("bad schema: %s", strings.Join(strings.Fields(err.Error()), " "))
	}
	return s, nil
}

func (s *Schema) String() string { return string(s.source) }

// Check returns input as canonical JSON, or what is wrong with it.
func (s *Schema) Check(input control.Input) (value json.RawMessage, violations []string) {
	text := input.Text + string(input.JSON)
	var document any
	switch {
	case s == nil && input.Fields != nil:
		return nil, []string{"this takes text, not flags"}
	case s == nil:
		document = strings.TrimSuffix(text, "\n")
	case input.Fields != nil || strings.TrimSpace(text) == "":
		document = s.fromFlags(input.Fields)
	default:
		var err error
		if document, err = jsonschema.UnmarshalJSON(strings.NewReader(text)); err != nil {
			return nil, []string{"it is not JSON: " + err.Error()}
		}
	}
	if s != nil {
		if invalid, ok := errors.AsType[*jsonschema.ValidationError](s.compiled.Validate(document)); ok {
			violations = leaves(invalid.DetailedOutput())
			slices.Sort(violations)
			return nil, violations[:min(len(violations), maxViolations)]
		}
	}
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(document); err != nil {
		return nil, []string{err.Error()}
	}
	return bytes.TrimSpace(encoded.Bytes()), nil
}

func leaves(unit *jsonschema.OutputUnit) (violations []string) {
	if len(unit.Errors) == 0 {
		return []string{fmt.Sprintf("at /%s: %.300s", strings.TrimPrefix(unit.InstanceLocation, "/"), unit.Error)}
	}
	for _, cause := range unit.Errors {
		violations = append(violations, leaves(&cause)...)
	}
	return violations
}

// fromFlags gives each flag the type that the schema has for it.
func (s *Schema) fromFlags(fields map[string][]string) map[string]any {
	object := map[string]any{}
	for name, words := range fields {
		property := resolve(resolve(s.compiled).Properties[name])
		if len(words) == 0 {
			continue
		}
		if !allows(property, "array") {
			object[name] = fromWord(words[len(words)-1], property)
			continue
		}
		items := []any{}
		for _, word := range words {
			value := fromWord(word, resolve(property.Items2020))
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

func fromWord(word string, schema *jsonschema.Schema) any {
	if allows(schema, "string") || schema.Enum != nil && slices.Contains(schema.Enum.Values, any(word)) {
		return word
	} else if value, err := jsonschema.UnmarshalJSON(strings.NewReader(word)); err == nil {
		return value
	}
	return word
}

func allows(schema *jsonschema.Schema, kind string) bool {
	return schema.Types != nil && slices.Contains(schema.Types.ToStrings(), kind)
}

func resolve(schema *jsonschema.Schema) *jsonschema.Schema {
	for hops := 0; schema != nil && schema.Ref != nil && hops < 10; hops++ {
		schema = schema.Ref
	}
	if schema == nil {
		return new(jsonschema.Schema)
	}
	return schema
}
