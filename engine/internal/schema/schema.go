// Package schema checks what agents send against JSON Schemas of draft 2020-12.
//
// awf has its own checker because the only library that is as exact compiles the metaschemas of
// five drafts in its init, which more than doubles the time that any awf command takes to start.
// The tests compare this package's verdicts with that library's.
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

// Schema is a compiled schema. A nil *Schema accepts plain text.
type Schema struct {
	source json.RawMessage
	root   *node
}

// Compile compiles a schema that refers to nothing outside itself. An empty source gives nil.
func Compile(source json.RawMessage) (*Schema, error) {
	if len(source) == 0 {
		return nil, nil
	}
	root, err := compileText(string(source))
	if err != nil {
		return nil, fmt.Errorf("bad schema: %w", err)
	}
	return &Schema{source: source, root: root}, nil
}

func compileText(source string) (*node, error) {
	document, err := decode(source)
	if err != nil {
		return nil, err
	}
	root, err := compile(document)
	if err != nil {
		return nil, err
	}

	// Checking any value, even null, reveals a root that refers only to itself.
	if slices.Contains(root.evaluate(nil, "", nil).violations, violation{message: selfReference}) {
		return nil, errors.New(selfReference)
	}
	return root, nil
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
		document, err = decode(text)
		if err != nil {
			return nil, []string{"it is not JSON: " + err.Error()}
		}
	}

	for _, v := range s.root.evaluate(document, "", nil).violations {
		violations = append(violations, v.String())
	}
	if violations == nil {
		return encode(document), nil
	}
	return nil, violations
}
