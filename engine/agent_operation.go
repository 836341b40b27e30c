package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/awf/awf/engine/internal/schema"
)

// lingerLimit is how long an agent may go on after its result has been accepted.
const lingerLimit = 2 * time.Minute

// OperationOptions adjusts [Agent.Run].
type OperationOptions struct {
	// Schema is the JSON Schema of the answer. Without one the answer is text.
	Schema json.RawMessage
	// Timeout, unless zero, ends the operation as [OutcomeTimedOut].
	Timeout time.Duration
}

// OutcomeKind says how an operation ended.
type OutcomeKind string

// The kinds of outcome.
const (
	OutcomeAnswered   OutcomeKind = "answered"
	OutcomeUnanswered OutcomeKind = "unanswered"
	OutcomeTimedOut   OutcomeKind = "timed-out"
	OutcomeFailed     OutcomeKind = "failed"
	OutcomeCancelled  OutcomeKind = "cancelled"
)

// Outcome is what became of an operation.
type Outcome struct {
	Kind OutcomeKind
	// Value is the answer, and Reason why there is none.
	Value  json.RawMessage
	Reason string
	Usage  Usage
}

// operation is one piece of work for an agent, over one or more turns.
type operation struct {
	id            string
	agent         *Agent
	task          string
	mailOnly      bool // it takes no result
	schema        *schema.Schema
	number, turns int
	usage         Usage
	// ctx ends with the operation, and clock ends it when its time is up.
	ctx   context.Context
	clock *clock

	// The rest is guarded by the run's board.
	slot
	// resumeAfter, unless zero, is how long the agent has asked to be left waiting.
	resumeAfter time.Duration
	waitingFor  string
}

var errExpired = errors.New("its time was up")

// Run gives the agent a task and returns its outcome, after any earlier operation's.
// Whatever the agent does is an outcome. An error is a bad schema, or the machine's
// or the run's failure.
func (a *Agent) Run(ctx context.Context, prompt string, opts OperationOptions) (Outcome, error) {
	compiled, err := schema.Compile(opts.Schema)
	if err != nil {
		return Outcome{}, fmt.Errorf("agent %s: %w", a.key, err)
	}
	release, err := a.occupy(ctx)
	if err != nil && ctx.Err() != nil {
		return Outcome{Kind: OutcomeCancelled, Reason: err.Error()}, nil
	} else if err != nil {
		return Outcome{}, err
	}
	defer release()
	return a.perform(ctx, &operation{task: prompt, schema: compiled}, opts.Timeout)
}

func (a *Agent) perform(ctx context.Context, op *operation, timeout time.Duration) (Outcome, error) {
	r := a.run
	session := a.session()
	session.Operations++
	a.setSession(session)
	op.id, op.agent, op.number = "c-"+randomName(), a, session.Operations
	if err := r.journal.commit(Event{Type: EventOperationStarted, Agent: a.key, ID: op.id, Text: op.task}); err != nil {
		return Outcome{}, err
	}
	var end context.CancelCauseFunc
	op.ctx, end = context.WithCancelCause(ctx)
	defer context.AfterFunc(r.life, func() { end(context.Cause(r.life)) })()
	op.clock = startClock(timeout, func() {
		r.change(op.expire)
		end(errExpired)
	})
	r.change(func() {
		a.current, r.operations[op.id] = op, op
		r.office.Revive(a.key)
	})

	failure, err := op.converse()
	interrupted := context.Cause(op.ctx)
	end(errors.New("the operation has ended"))
	outcome := Outcome{Kind: OutcomeUnanswered, Reason: "it ended its turn without an answer, also when reminded", Usage: op.usage}
	r.change(func() {
		outcome.Value, a.current = op.value, nil
		op.close()
		r.office.Leave(a.key, interrupted == nil && op.value == nil && (failure != "" || err != nil))
	})
	op.clock.stop()
	switch {
	case outcome.Value != nil:
		outcome.Kind, outcome.Reason, err = OutcomeAnswered, "", nil
	case interrupted == errExpired:
		outcome.Kind, outcome.Reason, err = OutcomeTimedOut, fmt.Sprintf("agent %s gave no answer within %v", a.key, timeout), nil
	case interrupted != nil:
		outcome.Kind, outcome.Reason, err = OutcomeCancelled, interrupted.Error(), nil
	case err != nil:
		outcome.Kind, outcome.Reason = OutcomeFailed, err.Error()
	case failure != "":
		outcome.Kind, outcome.Reason = OutcomeFailed, failure
	case op.mailOnly:
		outcome.Kind, outcome.Reason = OutcomeAnswered, ""
	}
	r.journal.note(Event{Type: EventOperationEnded, Agent: a.key, ID: op.id, Outcome: string(outcome.Kind), Text: outcome.Reason, Usage: op.usage})
	return outcome, err
}

// converse gives the agent turns until it answers, fails, or stays silent twice.
func (op *operation) converse() (failure string, err error) {
	r := op.agent.run
	for news, reminded := "", false; ; {
		failure, err := op.agent.turn(op.ctx, op, func(launcher string, remembers bool) string { return op.prompt(launcher, remembers, news) })
		if failure != "" || err != nil {
			return failure, err
		}
		// A harness may have left a slow tool call behind.
		if err := r.await(op.ctx, func() bool { return op.tool == nil }); err != nil {
			return "", err
		}
		var due func() bool
		var pause time.Duration
		done := false
		r.change(func() {
			office, key := &r.office, op.agent.key
			pause, news, op.resumeAfter = op.resumeAfter, "", 0
			switch owed := office.Remind(key); {
			case op.value != nil:
				done = true
			case len(owed) > 0 || office.HasMail(key): // the prompt says so
			case office.Awaited(key) != nil || pause > 0:
				due = func() bool { return office.HasMail(key) }
				if office.Awaited(key) != nil {
					pause = 0
				} else {
					news = "You were waiting for: " + op.waitingFor + "\nCarry on."
				}
			case op.mailOnly || reminded:
				done = true
			default:
				news, reminded = "You ended your turn without giving your result. Give it now; you will not be reminded again.", true
			}
		})
		if due != nil {
			waiting, cancel := context.WithCancel(op.ctx)
			timer := startClock(pause, cancel)
			_ = r.await(waiting, due) // the pause is over, or the operation is
			timer.stop()
			cancel()
		}
		if done || op.ctx.Err() != nil {
			return "", nil
		}
	}
}

// change runs fn with the board locked, and then wakes whoever awaits a change.
func (r *Run) change(fn func()) {
	r.board.Lock()
	defer r.board.Unlock()
	fn()
	close(r.changed)
	r.changed = make(chan struct{})
}

// await returns once holds, which is called with the board locked, is true.
func (r *Run) await(ctx context.Context, holds func() bool) error {
	for {
		r.board.Lock()
		done, changed := holds(), r.changed
		r.board.Unlock()
		if done {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
