package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/awf/awf/engine/internal/post"
	"github.com/awf/awf/internal/text"
	"github.com/awf/awf/internal/unixsock"
	"github.com/awf/awf/internal/wfaproto"
)

const defaultWait = 2 * time.Minute

// serve takes a line from the agent's own socket, which is all that says who asks.
func (a *Agent) serve(_ context.Context, line []byte, err error) (response wfaproto.Response) {
	var request wfaproto.Request
	if err == nil {
		err = json.Unmarshal(line, &request)
	}
	switch {
	case errors.Is(err, unixsock.ErrBusy):
		response.Refusal = wfaproto.Internal(err)
	case errors.Is(err, unixsock.ErrTooLarge):
		response.Refusal = wfaproto.TooLarge()
	case request.Version != wfaproto.Version && (err == nil || request.Version != 0):
		response.Refusal = wfaproto.Refuse("unsupported-version", fmt.Sprint("this engine speaks version ", wfaproto.Version), "Use the launcher from your latest prompt.")
	case err != nil:
		response.Refusal = wfaproto.Refuse("invalid-request", err.Error(), "Use the launcher from your latest prompt.")
	default:
		response = a.answer(request)
	}
	response.Version = wfaproto.Version
	a.run.change(func() { response.Notice = a.notice(response) })
	return response
}

func (a *Agent) answer(request wfaproto.Request) (response wfaproto.Response) {
	r := a.run
	switch request.Command {
	case wfaproto.Result:
		r.change(func() { response = a.takeResult(request) })
	case wfaproto.Waiting:
		r.change(func() { response = a.takeWaiting(request) })
	case wfaproto.Tool:
		response = a.callTool(request)
	case wfaproto.Peers, wfaproto.Send, wfaproto.Reply:
		r.change(func() { response = a.talk(request) })
	default:
		response.Refusal = wfaproto.Refuse("unsupported-command", "there is no command "+request.Command, "Run wfa help.")
	}
	if response.Refusal != nil {
		r.journal.note(Event{Type: EventRefused, Agent: a.key, Name: request.Command, Outcome: response.Code, Text: response.Error})
	}
	return response
}

// find returns the operation that a request names, if it can take a result now.
func (a *Agent) find(id string) (*operation, *wfaproto.Refusal) {
	const next = "Use the call id from your latest prompt."
	op := a.run.operations[id]
	switch {
	case op == nil:
		return nil, wfaproto.Refuse("unknown-operation", "no operation has this call id", next)
	case op.agent != a:
		return nil, wfaproto.Refuse("wrong-agent", "this call id is another agent's", next)
	}
	return op, op.checkOpen()
}

func (a *Agent) takeResult(request wfaproto.Request) wfaproto.Response {
	op, refusal := a.find(request.CallID)
	switch {
	case refusal != nil:
	case op.mailOnly:
		refusal = wfaproto.Refuse("no-result", "this turn is only for messages", "Deal with them, and end your turn.")
	case a.owes() != "":
		refusal = wfaproto.Refuse("owes-reply", "a question is waiting for you", a.owes()+" Then give your result again.")
	default:
		refusal = op.checkIdle()
	}
	if refusal != nil {
		return refusal.Response()
	}
	value, violations := op.schema.Check(request.Input)
	if op.schema == nil && strings.TrimSpace(request.Text+string(request.JSON)) == "" && violations == nil {
		violations = []string{"the text is empty"}
	}
	if len(violations) > 0 {
		return wfaproto.Refuse("invalid-result", "the result does not fit the schema:\n"+strings.Join(violations, "\n"), "Correct it and give it again.").Response()
	}
	if err := a.run.journal.commit(Event{Type: EventResultAccepted, Agent: a.key, ID: op.id, Value: value}); err != nil {
		return wfaproto.Internal(err).Response()
	}
	op.accept(value)
	if q := a.run.office.Awaited(a.key); q != nil {
		a.run.office.End(q, post.Released)
	}
	op.clock.shorten(lingerLimit)
	return wfaproto.Response{Text: "Accepted. End your turn now."}
}

func (a *Agent) takeWaiting(request wfaproto.Request) wfaproto.Response {
	op, refusal := a.find(request.CallID)
	if refusal == nil {
		refusal = op.checkIdle()
	}
	if refusal != nil {
		return refusal.Response()
	}
	if awaits := a.awaits(); awaits != "" {
		return wfaproto.Response{Text: awaits}
	}
	pause, refusal := parseTimeout(request.Timeout)
	if refusal == nil && strings.TrimSpace(request.Reason) == "" {
		refusal = wfaproto.Refuse("invalid-request", "the reason is missing", "Say what you wait for with --reason.")
	}
	if refusal != nil {
		return refusal.Response()
	}
	op.resumeAfter, op.waitingFor = cmp.Or(pause, defaultWait), request.Reason
	a.run.journal.note(Event{Type: EventWaiting, Agent: a.key, ID: op.id, Text: request.Reason})
	return wfaproto.Response{Text: "End your turn now. You will be resumed in " + op.resumeAfter.String() + "."}
}

func parseTimeout(timeout string) (time.Duration, *wfaproto.Refusal) {
	if timeout == "" {
		return 0, nil
	}
	parsed, err := text.ParseDuration(timeout)
	if err != nil || parsed <= 0 {
		return 0, wfaproto.Refuse("invalid-request", "the timeout is not a duration above zero", "Give one such as 90s or 5m.")
	}
	return parsed, nil
}
