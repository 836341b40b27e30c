package engine

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/awf/awf/engine/internal/schema"
	"github.com/awf/awf/internal/wfaproto"
)

const (
	maxToolData   = 64 << 10
	defaultBudget = 30 * time.Second
)

// ToolOptions adjusts [NewTool].
type ToolOptions struct {
	// Input is the JSON Schema of its input. Without one the input is text.
	Input json.RawMessage
	// Timeout is the budget of one call: 30 seconds for zero, none if negative.
	Timeout time.Duration
}

// Tool is a function in the engine that agents can call.
type Tool struct {
	description string
	handler     func(context.Context, json.RawMessage) (json.RawMessage, error)
	input       *schema.Schema
	budget      time.Duration
}

// NewTool returns a tool. Its handler's input and output are at most 64 KiB; an
// output that is a string is shown to the agent as plain text. An error fails the
// call, not the run.
func NewTool(description string, handler func(ctx context.Context, input json.RawMessage) (json.RawMessage, error), opts ToolOptions) (*Tool, error) {
	if strings.TrimSpace(description) == "" {
		return nil, errors.New("a tool needs a description: it is all that an agent knows of it")
	}
	input, err := schema.Compile(opts.Input)
	if err != nil {
		return nil, err
	}
	return &Tool{description, handler, input, cmp.Or(opts.Timeout, defaultBudget)}, nil
}

// withinTool marks the context of a handler that an agent waits for.
type withinTool struct{ agent *Agent }

type toolCall struct {
	name     string
	input    json.RawMessage
	deadline time.Time
	done     chan struct{}
	response wfaproto.Response
}

// callTool waits for a call, which goes on if the caller leaves.
func (a *Agent) callTool(request wfaproto.Request) wfaproto.Response {
	var call *toolCall
	var refusal *wfaproto.Refusal
	if a.run.change(func() { call, refusal = a.startTool(request) }); refusal != nil {
		return refusal.Response()
	}
	<-call.done
	return call.response
}

func (a *Agent) startTool(request wfaproto.Request) (*toolCall, *wfaproto.Refusal) {
	op, tool := a.current, a.opts.Tools[request.Name]
	switch {
	case op != nil && op.state == slotAccepted:
		return nil, wfaproto.Refuse("result-accepted", "your result has been accepted", "End your turn.")
	case op == nil || op.state != slotOpen:
		return nil, wfaproto.Refuse("no-operation", "you have no operation under way", "End your turn.")
	case tool == nil:
		return nil, wfaproto.Refuse("unknown-tool", "there is no tool "+request.Name, fmt.Sprintf("Your tools are %q.", slices.Sorted(maps.Keys(a.opts.Tools))))
	}
	input, violations := tool.input.Check(request.Input)
	if len(input) > maxToolData {
		violations = []string{fmt.Sprintf("it is over %d KiB", maxToolData>>10)}
	}
	switch {
	case len(violations) > 0:
		return nil, wfaproto.Refuse("invalid-input", "the input does not fit:\n"+strings.Join(violations, "\n"), "Correct it and call again.")
	case op.tool != nil && op.tool.name == request.Name && bytes.Equal(op.tool.input, input):
		return op.tool, nil // harnesses give up on slow commands, and agents try again
	case op.tool != nil:
		return nil, wfaproto.Refuse("tool-busy", "the tool "+op.tool.name+" is still running", "Call that again with the same input to wait for it.")
	}
	if err := a.run.journal.commit(Event{Type: EventToolCalled, Agent: a.key, ID: op.id, Name: request.Name, Value: input}); err != nil {
		return nil, wfaproto.Internal(err)
	}
	call := &toolCall{name: request.Name, input: input, deadline: op.clock.deadline(), done: make(chan struct{})}
	if own := time.Now().Add(tool.budget); tool.budget > 0 && (call.deadline.IsZero() || own.Before(call.deadline)) {
		call.deadline = own
	}
	op.tool = call
	a.run.background.Go(func() { a.runTool(op, tool, call) })
	return call, nil
}

func (a *Agent) runTool(op *operation, tool *Tool, call *toolCall) {
	ctx, end := context.WithCancelCause(context.WithValue(op.ctx, withinTool{a}, true))
	if tool.budget > 0 {
		defer time.AfterFunc(tool.budget, func() { end(fmt.Errorf("it ran out of its %v", tool.budget)) }).Stop()
	}
	// The answer comes on time even if the handler does not.
	var output json.RawMessage
	finished := errors.New("finished")
	a.run.background.Go(func() {
		var err error
		output, err = asSaved(tool.handler(ctx, call.input))
		if _, stopped := errors.AsType[*StopError](err); stopped {
			a.run.stop(err)
		}
		end(cmp.Or(err, finished))
	})
	<-ctx.Done()

	ended := Event{Type: EventToolEnded, Agent: a.key, ID: op.id, Name: call.name, Outcome: "succeeded"}
	err := context.Cause(ctx)
	if err == finished {
		if ended.Value, err = output, nil; json.Unmarshal(output, &call.response.Text) != nil {
			call.response.Text = string(output)
		}
		if size := len(call.response.Text); size > maxToolData {
			err = fmt.Errorf("it ran, but its output of %d bytes is over the limit of %d KiB", size, maxToolData>>10)
		}
	}
	if err != nil {
		ended.Outcome, ended.Value, ended.Text = "failed", nil, err.Error()
		if command, ok := errors.AsType[*CommandError](err); ok {
			ended.Text += "\n" + command.Detail()
		}
		call.response = wfaproto.Refuse(wfaproto.ToolFailed, ended.Text[:min(len(ended.Text), maxToolData)], "Decide whether calling it again is safe and of use.").Response()
	}
	a.run.journal.note(ended)
	a.run.change(func() { op.tool = nil })
	close(call.done)
}
