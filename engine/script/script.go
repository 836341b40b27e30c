// Package script loads workflows that are written in Starlark, for package engine to run.
//
// Such a workflow is a file that defines main(wf). docs/workflows.md describes the calls of wf.
package script

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"sync"
	"unicode/utf8"

	"go.starlark.net/resolve"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/awf/awf/engine"
	"github.com/awf/awf/internal/hint"
)

var dialect = &syntax.FileOptions{
	Set:             true,
	While:           true,
	Recursion:       true,
	TopLevelControl: true,
	GlobalReassign:  true,
}

// predeclared returns the names that every file has, besides Starlark's own.
var predeclared = sync.OnceValue(boundedBuiltins)

// Load reads and checks a workflow's file. None of it runs until the workflow does.
func Load(path string) (engine.Workflow, error) {
	file, program, err := compile(path)
	if err != nil {
		return nil, err
	}
	isMain := func(b *resolve.Binding) bool { return b.First.Name == "main" }
	if !slices.ContainsFunc(file.Module.(*resolve.Module).Globals, isMain) {
		return nil, hint.With(fmt.Errorf("%s does not define main", path),
			"a workflow starts at 'def main(wf):'")
	}

	return func(ctx context.Context, run *engine.Run) (json.RawMessage, error) {
		in := newInterpreter(run)
		return in.jsonFromThread(ctx, func(thread *starlark.Thread) (json.RawMessage, error) {
			return in.main(thread, path, program)
		})
	}, nil
}

func compile(path string) (*syntax.File, *starlark.Program, error) {
	source, err := os.ReadFile(path)
	if err != nil {
		return nil, nil, err
	}
	if bytes.HasPrefix(source, []byte("\xff\xfe")) || bytes.HasPrefix(source, []byte("\xfe\xff")) {
		return nil, nil, hint.With(fmt.Errorf("%s is in UTF-16", path), "save it as UTF-8")
	}
	// The scanner copes with CRLF and tabs, but not with a byte order mark.
	source = bytes.TrimPrefix(source, []byte("\ufeff"))
	if err := checkNoNUL(path, source); err != nil {
		return nil, nil, err
	}
	file, err := dialect.Parse(path, source, 0)
	if err != nil {
		return nil, nil, hint.With(err,
			"workflows are Starlark: like Python, without import, try, class, f-strings or 'is'")
	}
	if err := checkSyntaxDepth(file); err != nil {
		return nil, nil, err
	}
	guardFormatting(file)
	program, err := starlark.FileProgram(file, predeclared().Has)
	return file, program, err
}

// checkNoNUL refuses a NUL byte, which the scanner would take for the end of the file.
func checkNoNUL(path string, source []byte) error {
	before, _, found := bytes.Cut(source, []byte{0})
	if !found {
		return nil
	}
	line := bytes.Count(before, []byte("\n")) + 1
	column := utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:]) + 1
	err := syntax.Error{Pos: syntax.MakePosition(&path, int32(line), int32(column)), Msg: "unexpected NUL byte"}
	return hint.With(err, `remove it, or in a string write \x00; the file must be text in UTF-8`)
}

// main runs the file's top level and then its main function, and encodes what that returns.
func (in *interpreter) main(
	thread *starlark.Thread, path string, program *starlark.Program,
) (json.RawMessage, error) {
	globals, err := in.initialize(thread, path, program)
	if err != nil {
		return nil, err
	}
	main, ok := globals["main"].(starlark.Callable)
	if !ok {
		return nil, fmt.Errorf("%s: main is not a function", path)
	}
	value, err := starlark.Call(thread, main, starlark.Tuple{in.workflow()}, nil)
	if err != nil {
		return nil, err
	}
	encoded, err := toJSON(thread, "main's value", value)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return encoded, nil
}
