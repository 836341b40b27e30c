package engine

import (
	"errors"
	"strings"
	"time"

	"github.com/awf/awf/engine/internal/messaging"
	"github.com/awf/awf/internal/wfaproto"
)

// wakeLimit bounds an operation that is only for messages.
const wakeLimit = 15 * time.Minute

// wakeForMessages gives the agent an operation whenever it is idle and has unread
// messages. It returns when the attempt ends.
func (a *Agent) wakeForMessages() {
	r := a.run
	for r.ctx.Err() == nil {
		if r.state.waitUntil(r.ctx, a.needsWaking) != nil || a.acquire(r.ctx) != nil {
			return
		}
		a.wake()
		a.release()
	}
}

// needsWaking reports whether the agent has messages that it can read. The state must be locked.
func (a *Agent) needsWaking() bool {
	router := &a.run.state.router
	return router.HasUnread(a.key) && !router.IsStopped(a.key)
}

// wake runs an operation that is only for messages. The caller must have acquired the agent.
func (a *Agent) wake() {
	r := a.run
	// The operation that held the agent until now may have shown it the messages.
	var needed bool
	r.state.view(func() { needed = a.needsWaking() })

	var err error
	if needed && r.ctx.Err() == nil {
		op := &operation{task: "Messages have come for you.", timeout: wakeLimit, messagesOnly: true}
		_, err = a.perform(r.ctx, op)
	}
	if _, stopped := errors.AsType[*StopError](err); stopped {
		// The budget is spent, and no caller is there to pass that on to the workflow.
		r.stopWorkflow(err)
	}
	// Marking the agent as stopped keeps it from being woken for the same messages forever.
	if err != nil || r.ctx.Err() != nil {
		r.state.update(func() { r.state.router.EndOperation(a.key, true) })
	}
}

// nextSteps says what an agent should do about each of the router's refusals.
var nextSteps = map[string]string{
	"no-route":        "See whom you can write to with wfa peers.",
	"peer-stopped":    "Carry on without it.",
	"closed":          "Carry on without it.",
	"limit":           "Carry on without it.",
	"too-large":       "Send less.",
	"awaiting":        "End your turn, and ask again once you have the reply.",
	"cycle":           "Send it without --await-reply, or answer first.",
	"inbox-full":      "Carry on, and send it later.",
	"none-owed":       "Use wfa send for a message of your own.",
	"expired":         "Carry on: nobody waits for the reply.",
	"invalid-request": "Give the text as one quoted word, or on stdin.",
}

// handleMessaging serves "wfa peers", "wfa send" and "wfa reply". The state must be locked.
func (a *Agent) handleMessaging(request wfaproto.Request) wfaproto.Response {
	state, op := a.run.state, a.current
	// After its result an agent may still write, but has no turn left to read a reply in.
	allowed := op != nil && (op.state == slotOpen || op.state == slotAccepted && !request.Await)
	if !allowed {
		return refuseNoOperation().Response()
	}
	if request.Command == wfaproto.Peers {
		return wfaproto.Response{Text: formatPeers(a.peers(), request.AsJSON)}
	}

	timeout, refusal := parseTimeout(request.Timeout)
	if refusal != nil {
		return refusal.Response()
	}
	if request.Await && op.ctx.Value(withinTool{agent: state.agents[request.Name]}) != nil {
		why := request.Name + " is waiting for you, in a tool"
		return wfaproto.Refuse("cycle", why, nextSteps["cycle"]).Response()
	}

	m, err := a.sendOrReply(request, timeout)
	if refusal, ok := errors.AsType[*messaging.Refusal](err); ok {
		return wfaproto.Refuse(refusal.Code, refusal.Reason, nextSteps[refusal.Code]).Response()
	}
	if err != nil {
		return wfaproto.Internal(err).Response()
	}
	if !m.IsQuestion {
		return wfaproto.Response{Text: "Sent, as " + m.ID + "."}
	}

	// The time that a person takes to answer does not count against the agent. An operation
	// that is only for messages keeps its limit, or it could block the workflow's next
	// operation on this agent forever.
	if state.router.IsParticipant(m.To) && !op.messagesOnly {
		op.clock.pause()
	}
	return wfaproto.Response{Text: "Sent, as " + m.ID + ". " + a.awaitingNotice()}
}

func (a *Agent) sendOrReply(request wfaproto.Request, timeout time.Duration) (*messaging.Message, error) {
	state := a.run.state
	text := strings.TrimSuffix(request.Text, "\n")
	if request.Command == wfaproto.Send {
		m := messaging.Message{From: a.key, To: request.Name, Text: text, IsQuestion: request.Await}
		return state.send(m, timeout)
	}
	q, err := state.router.QuestionToAnswer(a.key, request.Name)
	if err != nil {
		return nil, err
	}
	return state.reply(q, text, "wfa")
}
