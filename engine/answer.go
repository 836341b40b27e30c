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
	"github.com/awf/awf/internal/control"
	"github.com/awf/awf/internal/duration"
	"github.com/awf/awf/internal/plane"
)

const defaultWait = 2 * time.Minute

// serve takes a line from the agent's own socket, which is all that says who asks.
func (a *Agent) serve(_ context.Context, line []byte, err error) (response control.Response) {
	var request control.Request
	if err == nil {
		err = json.Unmarshal(line, &request)
	}
	switch {
	case errors.Is(err, plane.ErrBusy):
		response.Refusal = control.Internal(err)
	case errors.Is(err, plane.ErrTooLarge):
		response.Refusal = control.TooLarge()
	case request.Version != control.Version && (err == nil || request.Version != 0):
		response.Refusal = control.Refuse("unsupported-version", fmt.Sprint("this engine speaks version ", control.Version), "Use the launcher from your latest prompt.")
	case err != nil:
		response.Refusal = control.Refuse("invalid-request", err.Error(), "Use the launcher from your latest prompt.")
	default:
		response = a.answer(request)
	}
	response.Version = control.Version
	a.run.change(func() { response.Notice = a.notice(response) })
	return response
}

func (a *Agent) answer(request control.Request) (response control.Response) {
	r := a.run
	switch request.Command {
	case control.Result:
		r.change(func() { response = a.takeResult(request) })
	case control.Waiting:
		r.change(func() { response = a.takeWaiting(request) })
	case control.Tool:
		response = a.callTool(request)
	case control.Peers, control.Send, control.Reply:
		r.change(func() { response = a.talk(request) })
	default:
		response.Refusal = control.Refuse("unsupported-command", "there is no command "+request.Command, "Run wfa help.")
	}
	if response.Refusal != nil {
		r.journal.note(Event{Type: EventRefused, Agent: a.key, Name: request.Command, Outcome: response.Code, Text: response.Error})
	}
	return response
}

// find returns the operation that a request names, if it can take a result now.
func (a *Agent) find(id string) (*operation, *control.Refusal) {
	const next = "Use the call id from your latest prompt."
	op := a.run.operations[id]
	switch {
	case op == nil:
		return nil, control.Refuse("unknown-operation", "no operation has this call id", next)
	case op.agent != a:
		return nil, control.Refuse("wrong-agent", "this call id is another agent's", next)
	}
	return op, op.checkOpen()
}

func (a *Agent) takeResult(request control.Request) control.Response {
	op, refusal := a.find(request.CallID)
	switch {
	case refusal != nil:
	case op.mailOnly:
		refusal = control.Refuse("no-result", "this turn is only for messages", "Deal with them, and end your turn.")
	case a.owes() != "":
		refusal = control.Refuse("owes-reply", "a question is waiting for you", a.owes()+" Then give your result again.")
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
		return control.Refuse("invalid-result", "the result does not fit the schema:\n"+strings.Join(violations, "\n"), "Correct it and give it again.").Response()
	}
	if err := a.run.journal.commit(Event{Type: EventResultAccepted, Agent: a.key, ID: op.id, Value: value}); err != nil {
		return control.Internal(err).Response()
	}
	op.accept(value)
	if q := a.run.office.Awaited(a.key); q != nil {
		a.run.office.End(q, post.Released)
	}
	op.clock.shorten(lingerLimit)
	return control.Response{Text: "Accepted. End your turn now."}
}

func (a *Agent) takeWaiting(request control.Request) control.Response {
	op, refusal := a.find(request.CallID)
	if refusal == nil {
		refusal = op.checkIdle()
	}
	if refusal != nil {
		return refusal.Response()
	}
	if awaits := a.awaits(); awaits != "" {
		return control.Response{Text: awaits}
	}
	pause, refusal := parseTimeout(request.Timeout)
	if refusal == nil && strings.TrimSpace(request.Reason) == "" {
		refusal = control.Refuse("invalid-request", "the reason is missing", "Say what you wait for with --reason.")
	}
	if refusal != nil {
		return refusal.Response()
	}
	op.resumeAfter, op.waitingFor = cmp.Or(pause, defaultWait), request.Reason
	a.run.journal.note(Event{Type: EventWaiting, Agent: a.key, ID: op.id, Text: request.Reason})
	return control.Response{Text: "End your turn now. You will be resumed in " + op.resumeAfter.String() + "."}
}

func parseTimeout(timeout string) (time.Duration, *control.Refusal) {
	if timeout == "" {
		return 0, nil
	}
	parsed, err := duration.Parse(timeout)
	if err != nil || parsed <= 0 {
		return 0, control.Refuse("invalid-request", "the timeout is not a duration above zero", "Give one such as 90s or 5m.")
	}
	return parsed, nil
}
