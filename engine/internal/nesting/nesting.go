// Package nesting bounds how deep the JSON that a run takes in may be. Decoders recurse, and
// encoding/json cannot read back a record whose value is nested 10,000 deep.
package nesting

import "errors"

// Max is the number of arrays and objects that may lie within each other.
const Max = 1000

// ErrTooDeep is the error for a value that is nested deeper than [Max].
var ErrTooDeep = errors.New("it is nested more than 1,000 deep")

// Check returns [ErrTooDeep] if text opens more than [Max] brackets at once. It does not
// recurse, and text need not be valid JSON.
func Check[Text ~string | ~[]byte](text Text) error {
	depth := 0
	inString := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			inString = !inString
		case inString && c == '\\':
			i++
		case inString:
		case c == '[' || c == '{':
			depth++
		case c == ']' || c == '}':
			depth--
		}
		if depth > Max {
			return ErrTooDeep
		}
	}
	return nil
}
