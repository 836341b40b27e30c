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
	// Timeout, unless zero, ends the operation as [OutcomeTimedOut]. Time in which the
	// link to the agent's machine is down does not count.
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
	// Value is the answer. If there is none, Reason says why.
	Value  json.RawMessage
	Reason string
	Usage  Usage
}

// An operation is one piece of work for an agent, over one or more turns.
type operation struct {
	task         string
	schema       *schema.Schema
	timeout      time.Duration
	messagesOnly bool // it only shows the agent its messages, and takes no result

	id     string // the call id that the agent gives to wfa
	agent  *Agent
	number int // counts the operations of the agent's harness session, from 1
	turns  int
	usage  Usage
	// ctx ends with the operation, and clock ends it when its time is up.
	ctx   context.Context
	clock *clock

	// The remaining fields are guarded by the run's state.
	resultSlot
	wait waitRequest
}

var errExpired = errors.New("its time was up")

// Run gives the agent a task and returns the outcome. It first waits for any earlier
// operation of the agent to end. Whatever the agent does, even failing, is an outcome.
// An error means a bad schema, or a failure of the machine or of the run.
func (a *Agent) Run(ctx context.Context, prompt string, opts OperationOptions) (Outcome, error) {
	compiled, err := schema.Compile(opts.Schema)
	if err != nil {
		return Outcome{}, fmt.Errorf("agent %s: %w", a.key, err)
	}

	if err := a.acquire(ctx); err != nil {
		if ctx.Err() != nil {
			return Outcome{Kind: OutcomeCancelled, Reason: err.Error()}, nil
		}
		return Outcome{}, err
	}
	defer a.release()
	return a.perform(ctx, &operation{task: prompt, schema: compiled, timeout: opts.Timeout})
}

// perform runs an operation to its end. The caller must have acquired the agent.
func (a *Agent) perform(ctx context.Context, op *operation) (Outcome, error) {
	r, state := a.run, a.run.state
	session := a.harnessSession()
	session.Operations++
	a.setHarnessSession(session)

	op.id = "c-" + randomName()
	op.agent = a
	op.number = session.Operations
	started := Event{Type: EventOperationStarted, Agent: a.key, ID: op.id, Text: op.task}
	if err := r.journal.commit(started); err != nil {
		return Outcome{}, err
	}

	var cancel context.CancelCauseFunc
	op.ctx, cancel = context.WithCancelCause(ctx)
	stopWatchingRun := context.AfterFunc(r.ctx, func() { cancel(context.Cause(r.ctx)) })
	defer stopWatchingRun()
	op.clock = startClock(op.timeout, func() {
		state.update(op.expire)
		cancel(errExpired)
	})
	go op.clock.skipOutages(op.ctx, a.opts.Env.conn.monitor)
	state.update(func() {
		a.current = op
		state.operations[op.id] = op
		state.router.Resume(a.key)
	})

	failure, err := op.runTurns()
	interrupted := context.Cause(op.ctx)
	cancel(errors.New("the operation has ended"))
	state.update(func() {
		a.current = nil
		op.close()
		failed := interrupted == nil && op.value == nil && (failure != "" || err != nil)
		state.router.EndOperation(a.key, failed)
	})
	op.clock.pause()

	outcome, err := op.outcome(interrupted, failure, err)
	// The workflow must not act on a result that is not on disk.
	if syncErr := r.journal.sync(); syncErr != nil {
		outcome = Outcome{Kind: OutcomeFailed, Reason: syncErr.Error()}
		err = syncErr
	}
	outcome.Usage = op.usage
	r.journal.note(Event{
		Type:    EventOperationEnded,
		Agent:   a.key,
		ID:      op.id,
		Outcome: string(outcome.Kind),
		Text:    outcome.Reason,
		Usage:   op.usage,
	})
	return outcome, err
}

// outcome says what became of a closed operation, given why its context had ended, if it
// had, and what runTurns returned. An accepted result outranks whatever happened after it.
func (op *operation) outcome(interrupted error, failure string, err error) (Outcome, error) {
	switch {
	case op.value != nil:
		return Outcome{Kind: OutcomeAnswered, Value: op.value}, nil
	case interrupted == errExpired:
		reason := fmt.Sprintf("agent %s gave no answer within %v", op.agent.key, op.timeout)
		return Outcome{Kind: OutcomeTimedOut, Reason: reason}, nil
	case interrupted != nil:
		return Outcome{Kind: OutcomeCancelled, Reason: interrupted.Error()}, nil
	case err != nil:
		return Outcome{Kind: OutcomeFailed, Reason: err.Error()}, err
	case failure != "":
		return Outcome{Kind: OutcomeFailed, Reason: failure}, nil
	case op.messagesOnly:
		return Outcome{Kind: OutcomeAnswered}, nil
	default:
		const reason = "it ended its turn without an answer, also when reminded"
		return Outcome{Kind: OutcomeUnanswered, Reason: reason}, nil
	}
}

// runTurns gives the agent turns until one fails, the [conversation] finishes, or the
// operation's context ends. Its results are those of [operation.runTurn].
func (op *operation) runTurns() (failure string, err error) {
	state := op.agent.run.state
	c := conversation{messagesOnly: op.messagesOnly}
	var step nextStep
	for {
		if err := op.agent.admitTurn(); err != nil {
			return "", err
		}
		if failure, err := op.runTurn(step.note); failure != "" || err != nil {
			return failure, err
		}
		// The harness may have given up on a slow tool call that is still running.
		if err := state.waitUntil(op.ctx, func() bool { return op.tool == nil }); err != nil {
			return "", err
		}

		step = c.next(op.endTurn())
		if step.action == waitThenTurn {
			op.waitForMessage(step.limit)
		}
		if step.action == finish || op.ctx.Err() != nil {
			return "", nil
		}
	}
}

// admitTurn fails if the run's budget is spent. It is also the last moment to warn of a
// mistyped [Options.Agents] before a real harness costs money.
func (a *Agent) admitTurn() error {
	r := a.run
	if err := r.checkBudget(); err != nil {
		return err
	}
	if a.opts.Harness != "command" {
		r.standIns.warnOfUnused(r.Log, fmt.Sprintf(" so far, and agent %s is about to run %s", a.key, a.opts.Harness))
	}
	return nil
}

// endTurn tells the router that a turn has ended, and returns how things then stand.
func (op *operation) endTurn() afterTurn {
	state, key := op.agent.run.state, op.agent.key
	var turn afterTurn
	state.update(func() {
		remind := state.router.EndTurn(key)
		turn = afterTurn{
			answered:    op.value != nil,
			hasMessages: remind || state.router.HasUnread(key),
			awaitsReply: state.router.Awaited(key) != nil,
			wait:        op.wait,
		}
		op.wait = waitRequest{}
	})
	return turn
}

// waitForMessage returns when the agent has an unread message, the operation ends, or
// limit, unless zero, has passed.
func (op *operation) waitForMessage(limit time.Duration) {
	ctx, cancel := withOptionalTimeout(op.ctx, limit)
	defer cancel()
	state := op.agent.run.state
	_ = state.waitUntil(ctx, func() bool { return state.router.HasUnread(op.agent.key) })
}
