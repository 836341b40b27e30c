package engine

import (
	"encoding/json"
	"time"

	"github.com/awf/awf/internal/wfaproto"
)

// slot is where an operation's result goes: a plain state machine, in which the
// first valid value wins.
type slot struct {
	state slotState
	value json.RawMessage
	tool  *toolCall // the call under way
}

type slotState int

const (
	slotOpen slotState = iota
	slotAccepted
	slotExpired
	slotClosed
)

func (s *slot) accept(value json.RawMessage) { s.state, s.value = slotAccepted, value }
func (s *slot) expire()                      { s.leave(slotExpired) }
func (s *slot) close()                       { s.leave(slotClosed) }

func (s *slot) leave(state slotState) {
	if s.state == slotOpen {
		s.state = state
	}
}

// checkOpen returns the refusal of a result or a wait that comes too late.
func (s *slot) checkOpen() *wfaproto.Refusal {
	switch s.state {
	case slotOpen:
		return nil
	case slotExpired:
		return wfaproto.Refuse("expired-operation", "the time for this operation is up", "End your turn.")
	}
	return wfaproto.Refuse("closed-operation", "this operation has its result, or has ended", "End your turn, or use the call id of your latest prompt.")
}

// checkIdle returns the refusal of a result or a wait that comes during a tool call.
func (s *slot) checkIdle() *wfaproto.Refusal {
	if s.tool == nil {
		return nil
	}
	by := "it has no time limit"
	if !s.tool.deadline.IsZero() {
		by = "it will have answered by " + s.tool.deadline.UTC().Format(time.RFC3339)
	}
	return wfaproto.Refuse("tool-running", "the tool "+s.tool.name+" is running; "+by, "Call it again with the same input to wait for its answer, then repeat this.")
}
