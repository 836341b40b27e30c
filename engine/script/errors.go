package script

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"github.com/awf/awf/engine"
	"github.com/awf/awf/envs"
)

// stackEnds is how many frames are shown from each end of a deep stack.
const stackEnds = 10

// locatedError is a failure and the place in the script where it happened.
type locatedError struct {
	// stack is not empty, and starts with the innermost frame.
	stack starlark.CallStack
	err   error
}

// locate gives a thread's error its file, line and stack.
func locate(ctx context.Context, err error) error {
	var stack starlark.CallStack
	// A load statement wraps the loaded file's error, whose stack is the full one.
	for {
		eval, ok := errors.AsType[*starlark.EvalError](err)
		if !ok {
			break
		}
		stack = slices.Clone(eval.CallStack)
		err = eval.Unwrap()
	}

	if _, located := errors.AsType[*locatedError](err); located && ctx.Err() == nil {
		return err // It comes from another thread, whose stack shows the real place.
	}
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}

	isBuiltin := func(f starlark.CallFrame) bool { return f.Pos.Filename() == "<builtin>" }
	stack = slices.DeleteFunc(stack, isBuiltin)
	if len(stack) == 0 {
		return err
	}
	slices.Reverse(stack)
	return &locatedError{stack: stack, err: err}
}

func (e *locatedError) Error() string { return fmt.Sprintf("%s: %v", e.stack[0].Pos, e.err) }
func (e *locatedError) Unwrap() error { return e.err }

// Detail returns the end of a failed command's output, and then the stack.
func (e *locatedError) Detail() string {
	var detail strings.Builder
	if failed, ok := errors.AsType[*engine.CommandError](e.err); ok {
		detail.WriteString(failed.Detail())
	}
	hidden := len(e.stack) - 2*stackEnds
	for i, frame := range e.stack {
		switch {
		case i < stackEnds || i >= stackEnds+hidden:
			fmt.Fprintf(&detail, "at %s in %s\n", frame.Pos, frame.Name)
		case i == stackEnds:
			fmt.Fprintf(&detail, "... %d more\n", hidden)
		}
	}
	return detail.String()
}

// outsideError marks a failure of an environment or an agent, as opposed to the script's own.
type outsideError struct{ error }

func (e outsideError) Unwrap() error { return e.error }

// kindOf names the kind of an error for wf.catch.
func kindOf(err error) string {
	if failed, ok := errors.AsType[*engine.CommandError](err); ok && failed.Err == nil {
		return "command_failed"
	}
	if _, ok := errors.AsType[outsideError](err); ok {
		return string(envs.KindOf(err))
	}
	return "script_error"
}
