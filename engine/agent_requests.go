package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/awf/awf/engine/internal/messaging"
	"github.com/awf/awf/internal/text"
	"github.com/awf/awf/internal/unixsock"
	"github.com/awf/awf/internal/wfaproto"
)

// defaultWait is how long "wfa waiting" waits without --timeout.
const defaultWait = 2 * time.Minute

// serve answers one line from the agent's socket, or the error that came in its place. A
// request never names its sender: the socket that it came on identifies the agent.
func (a *Agent) serve(_ context.Context, line []byte, readErr error) wfaproto.Response {
	var response wfaproto.Response
	if request, refusal := parseRequest(line, readErr); refusal != nil {
		response = refusal.Response()
	} else {
		response = a.dispatch(request)
	}
	response.Version = wfaproto.Version
	a.run.state.view(func() { response.Notice = a.notice(response) })
	return response
}

func parseRequest(line []byte, err error) (wfaproto.Request, *wfaproto.Refusal) {
	const next = "Use the launcher from your latest prompt."
	var request wfaproto.Request
	if err == nil {
		err = json.Unmarshal(line, &request)
	}
	switch {
	case errors.Is(err, unixsock.ErrBusy):
		return request, wfaproto.Internal(err)
	case errors.Is(err, unixsock.ErrTooLarge):
		return request, wfaproto.TooLarge()
	case request.Version != wfaproto.Version && (err == nil || request.Version != 0):
		// A request of another version may not parse, and its version is the better explanation.
		why := fmt.Sprint("this engine speaks version ", wfaproto.Version)
		return request, wfaproto.Refuse("unsupported-version", why, next)
	case err != nil:
		return request, wfaproto.Refuse("invalid-request", err.Error(), next)
	}
	return request, nil
}

// dispatch carries out a request. It returns once what the request has changed is on disk.
func (a *Agent) dispatch(request wfaproto.Request) wfaproto.Response {
	r := a.run
	var response wfaproto.Response
	switch request.Command {
	case wfaproto.Result:
		response = a.handleResult(request)
	case wfaproto.Waiting:
		r.state.update(func() { response = a.handleWaiting(request) })
	case wfaproto.Tool:
		response = a.handleTool(request)
	case wfaproto.Peers, wfaproto.Send, wfaproto.Reply:
		r.state.update(func() { response = a.handleMessaging(request) })
	default:
		why := "there is no command " + request.Command
		response.Refusal = wfaproto.Refuse("unsupported-command", why, "Run wfa help.")
	}

	// A tool call was put on disk before it ran, and must not be reported as not done.
	if response.Refusal == nil && request.Command != wfaproto.Tool {
		if err := r.journal.sync(); err != nil {
			response = wfaproto.Internal(err).Response()
		}
	}
	if response.Refusal != nil {
		r.journal.note(Event{
			Type:    EventRefused,
			Agent:   a.key,
			Name:    request.Command,
			Outcome: response.Code,
			Text:    response.Error,
		})
	}
	return response
}

// findOpenOperation returns the agent's operation that has this call id, if it can still
// take a result. The state must be locked.
func (a *Agent) findOpenOperation(id string) (*operation, *wfaproto.Refusal) {
	const next = "Use the call id from your latest prompt."
	op := a.run.state.operations[id]
	switch {
	case op == nil:
		return nil, wfaproto.Refuse("unknown-operation", "no operation has this call id", next)
	case op.agent != a:
		return nil, wfaproto.Refuse("wrong-agent", "this call id is another agent's", next)
	}
	return op, op.checkOpen()
}

// handleResult serves "wfa result". It checks the value with the state unlocked, so that a
// slow check delays neither the other agents nor the operation's deadline.
func (a *Agent) handleResult(request wfaproto.Request) wfaproto.Response {
	var op *operation
	var refusal *wfaproto.Refusal
	a.run.state.view(func() { op, refusal = a.findAnswerable(request.CallID) })
	if refusal != nil {
		return refusal.Response()
	}
	value, invalid := op.checkResult(request.Input)

	var response wfaproto.Response
	a.run.state.update(func() {
		// The operation may have moved on during the check.
		_, refusal = a.findAnswerable(request.CallID)
		switch {
		case refusal != nil:
			response = refusal.Response()
		case invalid != nil:
			response = invalid.Response()
		default:
			response = a.acceptResult(op, value)
		}
	})
	return response
}

// acceptResult makes value the operation's result. The state must be locked.
func (a *Agent) acceptResult(op *operation, value json.RawMessage) wfaproto.Response {
	accepted := Event{Type: EventResultAccepted, Agent: a.key, ID: op.id, Value: value}
	if _, err := a.run.journal.append(accepted); err != nil {
		return wfaproto.Internal(err).Response()
	}

	op.accept(value)
	router := &a.run.state.router
	if q := router.Awaited(a.key); q != nil {
		router.End(q, messaging.Released)
	}
	op.clock.shorten(lingerLimit)
	return wfaproto.Response{Text: "Accepted. End your turn now."}
}

// findAnswerable is [Agent.findOpenOperation] for an operation that can take a result right now.
func (a *Agent) findAnswerable(id string) (*operation, *wfaproto.Refusal) {
	op, refusal := a.findOpenOperation(id)
	if refusal != nil {
		return nil, refusal
	}
	if op.messagesOnly {
		return nil, wfaproto.Refuse("no-result", "this turn is only for messages",
			"Deal with them, and end your turn.")
	}
	if unanswered := a.unansweredNotice(); unanswered != "" {
		return nil, wfaproto.Refuse("owes-reply", "a question is waiting for you",
			unanswered+" Then give your result again.")
	}
	return op, op.checkIdle()
}

// checkResult returns the value that input stands for, if it fits the operation's schema.
func (op *operation) checkResult(input wfaproto.Input) (json.RawMessage, *wfaproto.Refusal) {
	value, violations := op.schema.Check(op.ctx, input)
	if op.schema == nil && violations == nil && strings.TrimSpace(input.Text+string(input.JSON)) == "" {
		violations = []string{"the text is empty"}
	}
	if len(violations) > 0 {
		why := "the result does not fit the schema:\n" + strings.Join(violations, "\n")
		return nil, wfaproto.Refuse("invalid-result", why, "Correct it and give it again.")
	}
	return value, nil
}

// handleWaiting serves "wfa waiting". The state must be locked.
func (a *Agent) handleWaiting(request wfaproto.Request) wfaproto.Response {
	op, refusal := a.findOpenOperation(request.CallID)
	if refusal != nil {
		return refusal.Response()
	}
	if refusal := op.checkIdle(); refusal != nil {
		return refusal.Response()
	}
	if awaiting := a.awaitingNotice(); awaiting != "" {
		return wfaproto.Response{Text: awaiting}
	}

	timeout, refusal := parseTimeout(request.Timeout)
	if refusal != nil {
		return refusal.Response()
	}
	if strings.TrimSpace(request.Reason) == "" {
		return wfaproto.Refuse("invalid-request", "the reason is missing",
			"Say what you wait for with --reason.").Response()
	}

	op.wait = waitRequest{duration: cmp.Or(timeout, defaultWait), reason: request.Reason}
	a.run.journal.note(Event{Type: EventWaiting, Agent: a.key, ID: op.id, Text: request.Reason})
	return wfaproto.Response{Text: fmt.Sprintf("End your turn now. You will be resumed in %v.", op.wait.duration)}
}

func refuseNoOperation() *wfaproto.Refusal {
	return wfaproto.Refuse("no-operation", "you have no operation under way", "End your turn.")
}

// parseTimeout returns zero for a timeout that was not given.
func parseTimeout(timeout string) (time.Duration, *wfaproto.Refusal) {
	if timeout == "" {
		return 0, nil
	}
	parsed, err := text.ParseDuration(timeout)
	if err != nil || parsed <= 0 {
		return 0, wfaproto.Refuse("invalid-request", "the timeout is not a duration above zero",
			"Give one such as 90s or 5m.")
	}
	return parsed, nil
}
