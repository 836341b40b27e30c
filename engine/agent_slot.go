package engine

import (
	"encoding/json"
	"time"

	"github.com/awf/awf/internal/wfaproto"
)

// A resultSlot is where an operation's result goes. It starts open and changes state only
// once, so the first valid result wins.
type resultSlot struct {
	state slotState
	value json.RawMessage
	tool  *toolCall // the call under way, during which no result is taken
}

type slotState int

const (
	slotOpen slotState = iota
	slotAccepted
	slotExpired
	slotClosed
)

func (s *resultSlot) accept(value json.RawMessage) {
	s.state = slotAccepted
	s.value = value
}

func (s *resultSlot) expire() { s.closeAs(slotExpired) }
func (s *resultSlot) close()  { s.closeAs(slotClosed) }

func (s *resultSlot) closeAs(state slotState) {
	if s.state == slotOpen {
		s.state = state
	}
}

// checkOpen returns the refusal of a result or a wait that comes too late.
func (s *resultSlot) checkOpen() *wfaproto.Refusal {
	switch s.state {
	case slotOpen:
		return nil
	case slotExpired:
		return wfaproto.Refuse("expired-operation", "the time for this operation is up", "End your turn.")
	}
	return wfaproto.Refuse("closed-operation", "this operation has its result, or has ended",
		"End your turn, or use the call id of your latest prompt.")
}

// checkIdle returns the refusal of a result or a wait that comes during a tool call.
func (s *resultSlot) checkIdle() *wfaproto.Refusal {
	if s.tool == nil {
		return nil
	}
	by := "it has no time limit"
	if !s.tool.deadline.IsZero() {
		by = "it will have answered by " + s.tool.deadline.UTC().Format(time.RFC3339)
	}
	return wfaproto.Refuse("tool-running", "the tool "+s.tool.name+" is running; "+by,
		"Call it again with the same input to wait for its answer, then repeat this.")
}
