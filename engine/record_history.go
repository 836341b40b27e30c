package engine

import (
	"encoding/json"
	"slices"
)

// A history is the state of a run that its events add up to. Replaying the log rebuilds it.
type history struct {
	status Status
	// stages holds the stages that were started and are not forgotten, in order.
	stages []*stageHistory
	// redone holds the keyed tasks of forgotten stages. A task's value is true if
	// [Options.FromStage] covered its stage, and it must then start anew.
	redone map[taskKey]bool

	// These hold what a killed attempt may have left on machines.
	unkeyedTasks map[Destination]bool
	agentDirs    map[string]Destination
}

type stageHistory struct {
	name            string
	saved           bool
	value           json.RawMessage
	harnessSessions map[string]Session
	items           map[string]json.RawMessage
	itemsID         string // tells one list of items from another
	tasks           []taskKey
	received        []receipt
}

// A receipt says that a stage, or one of its items, took an entry from the mailbox.
type receipt struct{ entryID, item string }

type taskKey struct {
	at  Destination
	key string
}

// outcomeRedo is the Outcome of an [EventStagesForgotten] that [Options.FromStage] asked for.
const outcomeRedo = "redo"

func newHistory() *history {
	return &history{
		status:       Status{Ending: Running},
		redone:       map[taskKey]bool{},
		unkeyedTasks: map[Destination]bool{},
		agentDirs:    map[string]Destination{},
	}
}

func (h *history) stage(name string) *stageHistory {
	if i := slices.IndexFunc(h.stages, func(s *stageHistory) bool { return s.name == name }); i >= 0 {
		return h.stages[i]
	}
	return nil
}

// apply adds one event, whether it was just logged or is being replayed.
func (h *history) apply(e Event) {
	h.status.Updated = e.Time
	var at Destination
	if e.Destination != nil {
		at = *e.Destination
	}

	switch e.Type {
	case EventAttemptStarted:
		h.status.Attempts = e.Attempt
		h.status.Ending = Running
		h.status.Value = nil
		h.status.Reason = ""
	case EventAttemptEnded:
		h.status.Ending = Ending(e.Outcome)
		h.status.Value = e.Value
		h.status.Reason = e.Text
	case EventTurnEnded:
		h.status.Usage.add(e.Usage)

	case EventStageStarted:
		if h.stage(e.Stage) == nil {
			h.stages = append(h.stages, &stageHistory{name: e.Stage, items: map[string]json.RawMessage{}})
		}
	case EventStagesForgotten:
		h.forget(e.Stages, e.Outcome == outcomeRedo)

	case EventTaskStarting:
		if e.Name == "" {
			h.unkeyedTasks[at] = true
		} else {
			delete(h.redone, taskKey{at: at, key: e.Name})
		}
	case EventTasksStopped:
		delete(h.unkeyedTasks, at)
	case EventAgentPlaced:
		h.agentDirs[e.Name] = at
	case EventAgentRemoved:
		delete(h.agentDirs, e.Name)
	}

	if stage := h.stage(e.Stage); stage != nil {
		stage.apply(e, at)
	}
}

// apply adds an event that was logged within the stage.
func (s *stageHistory) apply(e Event, at Destination) {
	switch e.Type {
	case EventStageStarted:
		s.saved = false
		s.itemsID = e.ID
		s.received = slices.DeleteFunc(s.received, func(r receipt) bool { return !s.keeps(r) })
	case EventReceived:
		s.received = append(s.received, receipt{entryID: e.ID, item: e.Item})
	case EventItemSaved:
		s.items[e.Name] = e.Value
	case EventStageSaved:
		s.saved = true
		s.value = e.Value
		s.harnessSessions = e.Sessions
	case EventTaskStarting:
		if e.Name != "" {
			s.tasks = append(s.tasks, taskKey{at: at, key: e.Name})
		}
	}
}

// usedUp reports whether a saved stage or item has taken this entry of the mailbox.
func (h *history) usedUp(entryID string) bool {
	return slices.ContainsFunc(h.stages, func(s *stageHistory) bool {
		return slices.ContainsFunc(s.received, func(r receipt) bool { return r.entryID == entryID && s.keeps(r) })
	})
}

// keeps reports whether the stage or the item that took an entry has been saved.
func (s *stageHistory) keeps(r receipt) bool {
	return s.saved || r.item != "" && s.items[r.item] != nil
}

func (h *history) forget(names []string, redo bool) {
	h.stages = slices.DeleteFunc(h.stages, func(s *stageHistory) bool {
		forgotten := slices.Contains(names, s.name)
		for _, task := range s.tasks {
			if _, known := h.redone[task]; forgotten && !known {
				h.redone[task] = false
			}
		}
		return forgotten
	})
	// Stages that were forgotten earlier came after all that are left, so a redo covers them.
	for task := range h.redone {
		h.redone[task] = h.redone[task] || redo
	}
}
