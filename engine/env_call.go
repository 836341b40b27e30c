package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/text"
)

const (
	// slowCall is how long a call takes before it is logged as running. A quicker one is logged only at its end.
	slowCall = time.Second
	// maxCallText is how many bytes of a call's subject, and of its detail, the log keeps.
	maxCallText = 1 << 10
)

// The outcomes of a call.
const (
	callOK        = "ok"
	callFailed    = "failed"
	callTimedOut  = "timed-out"
	callCancelled = "cancelled"
)

// callResult is how a call that has no error ended. The zero value is a plain success.
type callResult struct {
	outcome string
	detail  string
}

// DoLogged is [Env.Do] for a call that changes something. The run's log gets the action, such
// as "write", its subject, such as a path, and the call's time and outcome.
func (e *Env) DoLogged(ctx context.Context, action, subject string, fn func(envs.ExecutionEnv) error) error {
	end := e.logCall(ctx, action, subject)
	err := e.Do(ctx, fn)
	end(callResult{}, err)
	return err
}

// logCall starts to time a call. The caller must call end once, when the call is over.
func (e *Env) logCall(ctx context.Context, action, subject string) (end func(callResult, error)) {
	r := e.conn.run
	started := time.Now()
	event := r.locate(ctx, Event{ID: randomName(), Name: action, Text: r.callText(subject), Destination: &e.conn.to})
	note := func(kind EventType, event Event) {
		event.Type = kind
		event.Seconds = time.Since(started).Round(time.Millisecond).Seconds()
		r.journal.note(event)
	}

	noted := make(chan struct{})
	slow := time.AfterFunc(slowCall, func() {
		defer close(noted)
		note(EventCallRunning, event)
	})
	return func(result callResult, err error) {
		if !slow.Stop() {
			<-noted
		}
		switch {
		case err == nil:
		case ctx.Err() != nil:
			result = callResult{outcome: callCancelled}
		case envs.KindOf(err) == envs.ErrTimeout:
			result = callResult{outcome: callTimedOut}
		case result.outcome == "":
			result = callResult{outcome: callFailed, detail: strings.TrimPrefix(err.Error(), e.Target()+": ")}
		}
		event.Outcome = cmp.Or(result.outcome, callOK)
		if result.detail != "" {
			event.Value, _ = json.Marshal(r.callText(result.detail)) // A string always encodes.
		}
		note(EventCallEnded, event)
	}
}

// callText returns as much of s as the log keeps.
func (r *Run) callText(s string) string {
	s = r.mask(strings.TrimSpace(s))
	if len(s) <= maxCallText {
		return s
	}
	return string(text.Head([]byte(s), maxCallText, 0)) + " ..."
}
