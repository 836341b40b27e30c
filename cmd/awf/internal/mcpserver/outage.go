package mcpserver

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/resume"
	"github.com/awf/awf/internal/text"
)

// overtime is how long after a result was due an outage may still delay it. That leaves
// room for a brief one, and still answers before the client gives up.
const overtime = 10 * time.Second

// outageError says that a call has stopped waiting for a link that is down, or for a machine
// that is too slow to answer.
type outageError struct {
	host   string
	status resume.Status
	// sent says that the call had begun.
	sent bool
	// slow says that the call ran out of time with the link up. Host and status are then unset.
	slow bool
}

func (e *outageError) Error() string {
	if e.slow {
		return "the call took too long"
	}
	return "the link to " + e.host + " is down"
}

// explain words the error for the model, given what the tool does.
func (e *outageError) explain(does effect) string {
	message := fmt.Sprintf("The link to %s is down, and awf keeps reconnecting.", e.host)
	if e.slow {
		message = "The call took too long, and awf has stopped waiting. Ask for less at once, or use bash_bg."
	}
	if e.status.Reason != "" {
		message += " (" + clip(e.status.Reason, noteBytes, 1) + ")"
	}
	if e.sent && does != reads {
		message += "\nThis call may have run, or may still take effect when the link is back. " +
			"Check before you repeat it. A command that starts runs on, " +
			"and a later result reports its end, even if task_list does not show it."
	} else {
		message += "\nThis call has changed nothing and will not take effect later, so it is safe to repeat."
	}
	if e.status.NeedsLogin {
		message += "\nThis server cannot log in again by itself. Tell the user."
	}
	return text.EscapeLines(message)
}

// cutKey is the key under which a call's context holds the function that cancels it.
type cutKey struct{}

// beginCall returns the context of a tool's call. An outage that lasts too long ends it,
// with an [outageError] as the cause.
func beginCall(ctx context.Context) (context.Context, context.CancelCauseFunc) {
	ctx, cut := context.WithCancelCause(ctx)
	ctx = context.WithValue(ctx, dueKey{}, time.Now().Add(callLimit))
	return context.WithValue(ctx, cutKey{}, cut), cut
}

// cutShort ends the call whose context came from [beginCall].
func cutShort(ctx context.Context, cause *outageError) {
	ctx.Value(cutKey{}).(context.CancelCauseFunc)(cause)
}

// outageOf returns the outage that has ended a call or kept it from beginning, or nil.
func outageOf(ctx context.Context, err error) *outageError {
	if err == nil {
		return nil
	}
	outage, _ := errors.AsType[*outageError](errors.Join(err, context.Cause(ctx)))
	return outage
}

// awaitLink waits until the link is up or the connection has ended. A call that waits
// here, rather than in the stream, is known not to have run.
func (h *host) awaitLink(ctx context.Context, conn *connection) error {
	for {
		status, changed := conn.monitor().Status()
		if !status.Down {
			return nil
		}
		select {
		case <-changed:
		case <-conn.Done():
			return nil
		case <-time.After(timeLeft(ctx)):
			return &outageError{host: h.name, status: status}
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// limitOutages cuts the call of ctx short if the link stays down for too long. It
// returns when the call ends.
func (h *host) limitOutages(ctx context.Context, monitor *resume.Monitor) {
	due, _ := ctx.Value(dueKey{}).(time.Time)
	var tooLong <-chan time.Time // nil while the link is up
	for {
		status, changed := monitor.Status()
		if !status.Down {
			tooLong = nil
		} else if tooLong == nil {
			tooLong = time.After(outageLimit(time.Until(due)))
		}
		select {
		case <-changed:
		case <-tooLong:
			cutShort(ctx, &outageError{host: h.name, status: status, sent: true})
			return
		case <-ctx.Done():
			return
		}
	}
}

// outageLimit returns how long a call bears an outage that starts when it has so much time left.
func outageLimit(left time.Duration) time.Duration {
	return min(left+overtime, callLimit)
}

// sparedTasks keeps [envs.RunTask] from stopping the task of a call that an outage has
// cut short. Nobody has asked for that, and a later result reports the task's end.
type sparedTasks struct {
	envs.Tasks
	call context.Context
}

func (t sparedTasks) StopTask(ctx context.Context, id string) (envs.Task, error) {
	if outage := outageOf(t.call, t.call.Err()); outage != nil {
		return envs.Task{}, outage
	}
	return t.Tasks.StopTask(ctx, id)
}
