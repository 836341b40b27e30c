package script

import (
	"errors"
	"fmt"
	"maps"

	starlarkjson "go.starlark.net/lib/json"
	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"
	"go.starlark.net/syntax"

	"github.com/awf/awf/engine/internal/nesting"
	"github.com/awf/awf/internal/hint"
)

// Starlark's functions that read or write a whole value recurse without a bound, and cannot
// be cancelled. This file puts a check in front of each.

const (
	// maxParts bounds a value that holds the same list many times over, which is small in
	// memory but endless when it is written out.
	maxParts = 50_000_000
	// maxPrintedDepth is deeper than any value that a run has saved.
	maxPrintedDepth = 10_000
	// maxSyntaxDepth bounds a chain such as a + b + c, which the parser does not count as nesting.
	maxSyntaxDepth = 100_000
)

var (
	errTooManyParts   = errors.New("it has more than 50 million parts")
	errTooDeepToPrint = errors.New("it is nested more than 10,000 deep")
)

// boundedBuiltins returns the json module, and what replaces Starlark's functions that print.
func boundedBuiltins() starlark.StringDict {
	members := maps.Clone(starlarkjson.Module.Members)
	members["encode"] = guarded(members["encode"], checkEncodable)
	members["encode_indent"] = guarded(members["encode_indent"], checkEncodable)
	members["indent"] = guarded(members["indent"], checkDecodable)
	members["decode"] = builtin("json.decode", decodeJSON)

	names := starlark.StringDict{"json": &starlarkstruct.Module{Name: "json", Members: members}}
	for _, name := range []string{"str", "repr", "print", "fail"} {
		names[name] = guarded(starlark.Universe[name], checkPrintable)
	}
	names[checkOperandName] = builtin("%", checkOperand)
	names[guardFormatName] = builtin("format", guardFormat)
	return names
}

// guarded returns a built-in function that first checks each of its positional arguments.
func guarded(function starlark.Value, check func(starlark.Value) error) *starlark.Builtin {
	inner := function.(*starlark.Builtin)
	return builtin(inner.Name(), func(c call) (starlark.Value, error) {
		for _, argument := range c.args {
			if err := check(argument); err != nil {
				return nil, fmt.Errorf("%s: %w", c.name, err)
			}
		}
		return inner.CallInternal(c.thread, c.args, c.kwargs)
	})
}

// decodeJSON is json.decode. Text that is too deep gives the default, as other bad text does.
func decodeJSON(c call) (starlark.Value, error) {
	var text, fallback starlark.Value
	if err := starlark.UnpackArgs(c.name, c.args, c.kwargs, "x", &text, "default?", &fallback); err != nil {
		return nil, err
	}
	err := checkDecodable(text)
	switch {
	case err == nil:
		return starlarkjson.Module.Members["decode"].(*starlark.Builtin).CallInternal(c.thread, c.args, c.kwargs)
	case fallback != nil:
		return fallback, nil
	}
	return nil, fmt.Errorf("%s: %w", c.name, err)
}

func checkDecodable(value starlark.Value) error {
	text, _ := starlark.AsString(value) // The function itself refuses another type.
	return nesting.Check(text)
}

func checkEncodable(value starlark.Value) error {
	return (&walk{tooDeep: nesting.ErrTooDeep}).visit(value, nesting.Max)
}

func checkPrintable(value starlark.Value) error {
	return (&walk{tooDeep: errTooDeepToPrint}).visit(value, maxPrintedDepth)
}

// checkSyntaxDepth refuses a file that would overflow the stack of Starlark's compiler.
func checkSyntaxDepth(file *syntax.File) error {
	depths := []int{0} // of the nodes that are being visited
	tooDeep := false
	syntax.Walk(file, func(node syntax.Node) bool {
		if node == nil {
			depths = depths[:len(depths)-1]
			return true
		}
		depth := depths[len(depths)-1] + 1
		if comprehension, ok := node.(*syntax.Comprehension); ok {
			depth += len(comprehension.Clauses)
		}
		if depth > maxSyntaxDepth {
			tooDeep = true
			return false
		}
		depths = append(depths, depth)
		return true
	})
	if tooDeep {
		err := fmt.Errorf("%s has a chain of 100,000 or more operators, calls or clauses", file.Path)
		return hint.With(err, "split it into several statements, or use a loop")
	}
	return nil
}

// A walk measures a value as it would be written out.
type walk struct {
	tooDeep error
	parts   int
	// open holds the lists and dicts that are being visited. Starlark itself deals with a cycle.
	open map[starlark.Value]bool
}

// visit fails if value has more levels than room, or takes the walk past [maxParts].
func (w *walk) visit(value starlark.Value, room int) error {
	w.parts++
	if w.parts > maxParts {
		return errTooManyParts
	}
	switch value.(type) {
	case *starlark.List, *starlark.Dict:
		if w.open[value] {
			return nil
		}
		if w.open == nil {
			w.open = map[starlark.Value]bool{}
		}
		w.open[value] = true
		defer delete(w.open, value)
	case starlark.Tuple, *starlark.Set, *starlarkstruct.Struct:
	default:
		return nil
	}

	if room == 0 {
		return w.tooDeep
	}
	for _, part := range partsOf(value) {
		if err := w.visit(part, room-1); err != nil {
			return err
		}
	}
	return nil
}
