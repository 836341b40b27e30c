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
	maxToolData        = 64 << 10
	defaultToolTimeout = 30 * time.Second
)

// ToolOptions adjusts [NewTool].
type ToolOptions struct {
	// Input is the JSON Schema of its input. Without one the input is text.
	Input json.RawMessage
	// Timeout limits one call. Zero means 30 seconds, and a negative value means no limit.
	// Time in which one of the run's links is down does not count.
	Timeout time.Duration
}

// Tool is a function in the engine that agents can call.
type Tool struct {
	description string
	handler     func(context.Context, json.RawMessage) (json.RawMessage, error)
	input       *schema.Schema
	timeout     time.Duration // negative for none
}

// NewTool returns a tool. Its handler's input and output are at most 64 KiB; an
// output that is a string is shown to the agent as plain text. An error fails the
// call, not the run.
func NewTool(
	description string,
	handler func(ctx context.Context, input json.RawMessage) (json.RawMessage, error),
	opts ToolOptions,
) (*Tool, error) {
	if strings.TrimSpace(description) == "" {
		return nil, errors.New("a tool needs a description: it is all that an agent knows of it")
	}
	input, err := schema.Compile(opts.Input)
	if err != nil {
		return nil, err
	}
	timeout := cmp.Or(opts.Timeout, defaultToolTimeout)
	return &Tool{description: description, handler: handler, input: input, timeout: timeout}, nil
}

// withinTool is the context key that marks a handler which an agent is waiting for. It
// lets the engine refuse what would deadlock, such as that handler running that agent.
type withinTool struct{ agent *Agent }

type toolCall struct {
	name     string
	input    json.RawMessage
	deadline time.Time // zero for none
	done     chan struct{}
	response wfaproto.Response // set before done is closed
}

// handleTool serves "wfa tool". The call goes on even if the agent stops waiting for it.
func (a *Agent) handleTool(request wfaproto.Request) wfaproto.Response {
	var op *operation
	var refusal *wfaproto.Refusal
	a.run.state.view(func() {
		op = a.current
		refusal = a.checkCallable(op, request.Name)
	})
	if refusal != nil {
		return refusal.Response()
	}
	// The state is unlocked meanwhile, for the reason that [Agent.handleResult] gives.
	input, violations := a.opts.Tools[request.Name].input.Check(op.ctx, request.Input)

	var call *toolCall
	a.run.state.update(func() { call, refusal = a.startTool(op, request.Name, input, violations) })
	if refusal != nil {
		return refusal.Response()
	}
	<-call.done
	return call.response
}

// checkCallable refuses a call of a tool that op, which may be nil, cannot make. The state must be locked.
func (a *Agent) checkCallable(op *operation, name string) *wfaproto.Refusal {
	switch {
	case op != nil && op.state == slotAccepted:
		return wfaproto.Refuse("result-accepted", "your result has been accepted", "End your turn.")
	case op == nil || op.state != slotOpen:
		return refuseNoOperation()
	case a.opts.Tools[name] == nil:
		next := fmt.Sprintf("Your tools are %q.", slices.Sorted(maps.Keys(a.opts.Tools)))
		return wfaproto.Refuse("unknown-tool", "there is no tool "+name, next)
	}
	return nil
}

// startTool starts a call, or returns the identical one under way. It takes what the tool's
// schema has made of the input. The state must be locked.
func (a *Agent) startTool(
	op *operation, name string, input json.RawMessage, violations []string,
) (*toolCall, *wfaproto.Refusal) {
	if refusal := a.checkCallable(op, name); refusal != nil {
		return nil, refusal
	}
	tool := a.opts.Tools[name]
	if len(input) > maxToolData {
		violations = []string{fmt.Sprintf("it is over %d KiB", maxToolData>>10)}
	}
	switch {
	case len(violations) > 0:
		why := "the input does not fit:\n" + strings.Join(violations, "\n")
		return nil, wfaproto.Refuse("invalid-input", why, "Correct it and call again.")
	case op.tool != nil && op.tool.name == name && bytes.Equal(op.tool.input, input):
		// Harnesses give up on slow commands, and their agents then try again.
		return op.tool, nil
	case op.tool != nil:
		return nil, wfaproto.Refuse("tool-busy", "the tool "+op.tool.name+" is still running",
			"Call that again with the same input to wait for it.")
	}

	called := Event{Type: EventToolCalled, Agent: a.key, ID: op.id, Name: name, Value: input}
	if _, err := a.run.journal.append(called); err != nil {
		return nil, wfaproto.Internal(err)
	}
	call := &toolCall{name: name, input: input, deadline: op.clock.deadline(), done: make(chan struct{})}
	ownDeadline := time.Now().Add(tool.timeout)
	if tool.timeout > 0 && (call.deadline.IsZero() || ownDeadline.Before(call.deadline)) {
		call.deadline = ownDeadline
	}
	op.tool = call
	a.run.background.Go(func() {
		call.response = op.runTool(tool, call)
		a.run.state.update(func() { op.tool = nil })
		close(call.done)
	})
	return call, nil
}

// runTool runs a call once it is on disk, logs its end, and returns the agent's response.
func (op *operation) runTool(tool *Tool, call *toolCall) wfaproto.Response {
	journal := op.agent.run.journal
	if err := journal.sync(); err != nil {
		return wfaproto.Internal(err).Response()
	}

	output, err := op.callHandler(tool, call.input)
	var shown string
	if json.Unmarshal(output, &shown) != nil {
		shown = string(output)
	}
	if len(shown) > maxToolData {
		err = fmt.Errorf("it ran, but its output of %d bytes is over the limit of %d KiB",
			len(shown), maxToolData>>10)
	}

	ended := Event{Type: EventToolEnded, Agent: op.agent.key, ID: op.id, Name: call.name}
	if err == nil {
		ended.Outcome = "succeeded"
		ended.Value = output
		journal.note(ended)
		return wfaproto.Response{Text: shown}
	}

	ended.Outcome = "failed"
	ended.Text = err.Error()
	if command, ok := errors.AsType[*CommandError](err); ok {
		ended.Text += "\n" + command.Detail()
	}
	journal.note(ended)
	why := ended.Text[:min(len(ended.Text), maxToolData)]
	return wfaproto.Refuse(wfaproto.ToolFailed, why, "Decide whether calling it again is safe and of use.").Response()
}

var errHandlerReturned = errors.New("finished")

// callHandler returns what a tool's handler returns. It returns as soon as the call's time
// is up or the operation ends, even if the handler ignores its context.
func (op *operation) callHandler(tool *Tool, input json.RawMessage) (json.RawMessage, error) {
	r := op.agent.run
	ctx, cancel := context.WithCancelCause(context.WithValue(op.ctx, withinTool{agent: op.agent}, true))
	if tool.timeout > 0 {
		limit := startClock(tool.timeout, func() { cancel(fmt.Errorf("it ran out of its %v", tool.timeout)) })
		defer limit.pause()
		go limit.skipOutages(ctx, r.links.anyDown) // The handler may be waiting for any machine.
	}

	var output json.RawMessage
	r.background.Go(func() {
		var err error
		output, err = asSaved(tool.handler(ctx, input))
		if _, stopped := errors.AsType[*StopError](err); stopped {
			r.stopWorkflow(err)
		}
		cancel(cmp.Or(err, errHandlerReturned))
	})
	<-ctx.Done()
	if err := context.Cause(ctx); err != errHandlerReturned {
		return nil, err
	}
	return output, nil
}
