// Package schema checks what agents send against JSON Schemas of draft 2020-12.
//
// awf has its own checker because the only library that is as exact compiles the metaschemas of
// five drafts in its init, which more than doubles the time that any awf command takes to start.
// The tests compare this package's verdicts with that library's.
package schema

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/awf/awf/engine/internal/nesting"
	"github.com/awf/awf/internal/wfaproto"
)

const maxViolations = 50

// Schema is a compiled schema. A nil *Schema accepts plain text.
type Schema struct {
	source json.RawMessage
	root   *node

	usesUnevaluated bool
}

// Compile compiles a schema that refers to nothing outside itself. An empty source gives nil.
func Compile(source json.RawMessage) (*Schema, error) {
	if len(source) == 0 {
		return nil, nil
	}
	s, err := compileText(string(source))
	if err != nil {
		return nil, fmt.Errorf("bad schema: %w", err)
	}
	s.source = source
	return s, nil
}

func compileText(source string) (*Schema, error) {
	if err := nesting.Check(source); err != nil {
		return nil, err
	}
	document, err := decode(source)
	if err != nil {
		return nil, err
	}
	s, err := compile(document)
	if err != nil {
		return nil, err
	}

	// Checking any value, even null, reveals a root that refers only to itself.
	violations, err := s.check(context.Background(), nil)
	if err != nil {
		return nil, err
	}
	if slices.Contains(violations, violation{message: selfReference}) {
		return nil, errors.New(selfReference)
	}
	return s, nil
}

func (s *Schema) String() string { return string(s.source) }

// Check returns input as canonical JSON, or what is wrong with it. It gives up when ctx ends.
func (s *Schema) Check(ctx context.Context, input wfaproto.Input) (value json.RawMessage, violations []string) {
	text := input.Text + string(input.JSON)
	var document any
	switch {
	case s == nil && input.Fields != nil:
		return nil, []string{"this takes text, not flags"}
	case s == nil:
		return encode(strings.TrimSuffix(text, "\n")), nil
	case input.Fields != nil || strings.TrimSpace(text) == "":
		document = s.fromFlags(input.Fields)
	case nesting.Check(text) != nil:
		return nil, []string{nesting.ErrTooDeep.Error()}
	default:
		var err error
		document, err = decode(text)
		if err != nil {
			return nil, []string{"it is not JSON: " + err.Error()}
		}
	}

	// Flags can make a value deeper than any of their words.
	value = encode(document)
	if err := nesting.Check(value); err != nil {
		return nil, []string{err.Error()}
	}
	found, err := s.check(ctx, document)
	if err != nil {
		return nil, []string{err.Error()}
	}
	for _, v := range found {
		violations = append(violations, v.String())
	}
	if violations != nil {
		return nil, violations
	}
	return value, nil
}
