package engine

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/awf/awf/engine/internal/post"
)

const defaultMaxMessages = 40

// routeTerms is what the run keeps of a route, beside its rules.
type routeTerms struct {
	stage   string
	timeout time.Duration
}

func (r *Run) openOffice() {
	r.office = post.Office{
		Attempt: r.journal.attempt,
		Record: func(m *post.Message) error {
			return r.tell(Event{Type: EventMessage, Message: r.describe(m)})
		},
		Ended: func(q *post.Message) {
			if deadline := r.deadlines[q]; deadline.timer != nil {
				deadline.timer.Stop()
			}
			delete(r.deadlines, q)
			if asker := r.agents[q.From]; asker != nil && asker.current != nil {
				asker.current.clock.resume()
			}
			_ = r.tell(Event{Type: EventQuestionEnded, ID: q.ID, Outcome: string(q.Ending), Text: q.Answer, Name: q.Via, Message: r.describe(q)})
		},
	}
}

func (r *Run) describe(m *post.Message) *Message {
	return &Message{ID: m.ID, From: m.From, To: m.To, Text: m.Text, Question: m.IsQuestion, ReplyTo: m.ReplyTo, Outside: r.office.IsParticipant(m.To)}
}

// Participant connects a person or a program outside the run, which a [Holder]
// answers for. Connecting one again does nothing.
func (r *Run) Participant(key string) (err error) {
	if err := checkName("a participant's key", key); err != nil {
		return err
	}
	r.change(func() {
		if !r.office.IsParticipant(key) {
			err = r.office.Join(key, true)
		}
	})
	return err
}

// RouteOptions adjusts [Run.Route].
type RouteOptions struct {
	// Purpose tells agents what the route is for.
	Purpose string
	// Both lets either end write first.
	Both bool
	// MaxMessages, by default 40, counts both ways, replies too.
	MaxMessages int
	// Timeout, unless zero, is the longest that a question waits.
	Timeout time.Duration
}

// Route lets one agent or participant write to another, by their keys. A reply may
// always come back. It closes with the stage under way, or else with the attempt.
func (r *Run) Route(from, to string, opts RouteOptions) (err error) {
	route := &post.Route{From: from, To: to, Purpose: opts.Purpose, Both: opts.Both, Max: cmp.Or(opts.MaxMessages, defaultMaxMessages)}
	terms := routeTerms{timeout: opts.Timeout}
	r.journal.read(func(*history) { terms.stage = r.journal.stage })
	r.change(func() {
		if err = r.office.Open(route); err == nil {
			r.routes[route] = terms
		}
	})
	return err
}

func (r *Run) closeRoutes(stage string) {
	r.change(func() {
		for route, terms := range r.routes {
			route.Closed = route.Closed || terms.stage == stage
		}
	})
}

// questionDeadline is when a question times out.
type questionDeadline struct {
	at    time.Time
	timer *time.Timer
}

// send needs the board locked.
func (r *Run) send(m post.Message, timeout time.Duration) (*post.Message, error) {
	if strings.TrimSpace(m.Text) == "" {
		return nil, errBlank
	}
	sent, err := r.office.Send(m)
	if limit := r.routes[r.office.Route(m.From, m.To)].timeout; limit > 0 && (timeout == 0 || limit < timeout) {
		timeout = limit
	}
	if err == nil && m.IsQuestion && timeout > 0 {
		expire := func() { r.change(func() { r.office.End(sent, post.TimedOut) }) }
		r.deadlines[sent] = questionDeadline{time.Now().Add(timeout), time.AfterFunc(timeout, expire)}
	}
	return sent, err
}

var errBlank = &post.Refusal{Code: "invalid-request", Reason: "the text is blank"}

// Ask puts a question to a participant, as the sender "workflow". If timeout, unless
// zero, passes first, answered is false.
func (r *Run) Ask(ctx context.Context, participant, text string, timeout time.Duration) (answer string, answered bool, err error) {
	var q *post.Message
	r.change(func() {
		if err = fmt.Errorf("%q is not a participant", participant); r.office.IsParticipant(participant) {
			q, err = r.send(post.Message{From: post.Workflow, To: participant, Text: text, IsQuestion: true}, timeout)
		}
	})
	if err != nil {
		return "", false, err
	}
	err = r.await(ctx, func() bool { return q.Ending != "" })
	r.change(func() {
		r.office.End(q, post.Released)
		answer, answered = q.Answer, q.Ending == post.Replied
	})
	return answer, answered, err
}
