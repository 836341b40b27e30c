package engine

import "time"

const resultReminder = "You ended your turn without giving your result. Give it now; " +
	"you will not be reminded again."

// A conversation decides what follows each turn of an operation. It is a plain state
// machine, without a clock or a lock, and [operation.runTurns] carries out its decisions.
type conversation struct {
	messagesOnly bool // the operation takes no result
	reminded     bool // the agent has had its one reminder to give a result
}

// afterTurn is how things stand when an agent has ended a turn without failing.
type afterTurn struct {
	answered    bool        // its result has been accepted
	hasMessages bool        // it has unread messages, or is due a reminder to reply
	awaitsReply bool        // a question that it asked is still open
	wait        waitRequest // what it asked for with "wfa waiting" during the turn
}

// A waitRequest is an agent's request to be resumed later. The zero value means none.
type waitRequest struct {
	duration time.Duration
	reason   string
}

// A nextStep is what an operation does after a turn.
type nextStep struct {
	action stepAction
	// limit, unless zero, is the longest that waitThenTurn waits.
	limit time.Duration
	// note goes into the prompt of the next turn.
	note string
}

type stepAction int

const (
	finish       stepAction = iota // end the operation
	turnNow                        // start another turn at once
	waitThenTurn                   // start another turn when a message comes or the limit passes
)

// next returns the step that follows a turn. The first case that applies wins.
func (c *conversation) next(turn afterTurn) nextStep {
	switch {
	case turn.answered:
		return nextStep{action: finish}
	case turn.hasMessages:
		return nextStep{action: turnNow}
	case turn.awaitsReply:
		// This needs no limit: however the question ends, the agent gets a message.
		return nextStep{action: waitThenTurn}
	case turn.wait.duration > 0:
		note := "You were waiting for: " + turn.wait.reason + "\nCarry on."
		return nextStep{action: waitThenTurn, limit: turn.wait.duration, note: note}
	case c.messagesOnly || c.reminded:
		return nextStep{action: finish}
	default:
		c.reminded = true
		return nextStep{action: turnNow, note: resultReminder}
	}
}
