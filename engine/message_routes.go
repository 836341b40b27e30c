package engine

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/awf/awf/engine/internal/messaging"
)

const defaultMaxMessages = 40

// routeSettings holds what the engine knows of a route and the router does not.
type routeSettings struct {
	stage   string // the stage that the route closes with, or ""
	timeout time.Duration
}

// Participant connects a person or a program outside the run, which a [Holder]
// answers for. Connecting one again does nothing.
func (r *Run) Participant(key string) (err error) {
	if err := checkName("a participant's key", key); err != nil {
		return err
	}
	r.state.update(func() {
		if !r.state.router.IsParticipant(key) {
			err = r.state.router.AddParticipant(key)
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
	// MaxMessages limits the messages in both directions, replies included. The default is 40.
	MaxMessages int
	// Timeout, unless zero, is the longest that a question waits.
	Timeout time.Duration
}

// Route lets one agent or participant write to another, by their keys. A reply may
// always come back. It closes with the outermost stage under way, or else with the attempt.
func (r *Run) Route(from, to string, opts RouteOptions) error {
	return r.RouteContext(context.Background(), from, to, opts)
}

// RouteContext is [Run.Route] for a route that closes with the innermost stage that ctx is within.
func (r *Run) RouteContext(ctx context.Context, from, to string, opts RouteOptions) (err error) {
	route := &messaging.Route{
		From:    from,
		To:      to,
		Purpose: opts.Purpose,
		Both:    opts.Both,
		Max:     cmp.Or(opts.MaxMessages, defaultMaxMessages),
	}
	settings := routeSettings{stage: cmp.Or(r.scopeOf(ctx).stage, r.journal.currentStage()), timeout: opts.Timeout}
	r.state.update(func() {
		err = r.state.router.AddRoute(route)
		if err == nil {
			r.state.routes[route] = settings
		}
	})
	return err
}

// closeRoutes closes the routes that were opened within a stage.
func (s *runState) closeRoutes(stage string) {
	for route, settings := range s.routes {
		if settings.stage == stage {
			route.Closed = true
		}
	}
}

// Ask puts a question to a participant, as the sender "workflow". If timeout, unless
// zero, passes first, answered is false. An item or an inner stage that was interrupted
// gets the answers that it had been given, without asking again.
func (r *Run) Ask(
	ctx context.Context, participant, text string, timeout time.Duration,
) (answer string, answered bool, err error) {
	at := r.scopeOf(ctx)
	q := at.nextQuestion(participant, text)
	if answer, found := at.earlierAnswer(q); found {
		r.LogContext(ctx, fmt.Sprintf("%s has already answered %.80q", participant, q.text))
		return answer, true, nil
	}
	origin := messaging.Origin{Stage: at.stage, Item: at.item, Branch: at.branch, Repeat: q.repeat}
	question := messaging.Message{
		From: messaging.Workflow, To: participant, Text: text, IsQuestion: true, Origin: origin,
	}
	return r.ask(ctx, question, timeout)
}

// ask sends a question and waits for it to end.
func (r *Run) ask(
	ctx context.Context, question messaging.Message, timeout time.Duration,
) (answer string, answered bool, err error) {
	state := r.state
	var q *messaging.Message
	state.update(func() {
		if !state.router.IsParticipant(question.To) {
			err = fmt.Errorf("%q is not a participant", question.To)
			return
		}
		q, err = state.send(question, timeout)
	})
	if err != nil {
		return "", false, err
	}
	// A question can stay open for days, so it goes to disk before the wait. If that fails,
	// the question is released below.
	err = r.journal.sync()
	if err == nil {
		err = state.waitUntil(ctx, func() bool { return q.Ending != "" })
	}

	state.update(func() {
		state.router.End(q, messaging.Released)
		answer = q.Answer
		answered = q.Ending == messaging.Replied
	})
	if err := r.journal.sync(); err != nil {
		return "", false, err
	}
	return answer, answered, err
}
