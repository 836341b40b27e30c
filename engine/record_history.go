package engine

import (
	"encoding/json"
	"slices"
)

// history is what a run's events add up to. Applying the log gives it back.
type history struct {
	status Status
	// stages holds those that were started and are not forgotten, in order.
	stages []*stageHistory
	// redone holds the keyed tasks of forgotten stages: true once that was on purpose.
	redone map[taskKey]bool
	// What a killed attempt may have left on machines: tasks without a key, and the
	// directories of agents.
	transient map[Destination]bool
	placed    map[string]Destination
}

type stageHistory struct {
	name     string
	saved    bool
	value    json.RawMessage
	sessions map[string]Session
	items    map[string]json.RawMessage
	itemsID  string // tells one list of items from another
	tasks    []taskKey
	received []receipt
}

// receipt says that a stage, or one of its items, took an event from the mailbox.
type receipt struct{ mail, item string }

type taskKey struct {
	at  Destination
	key string
}

// onPurpose is the outcome of forgetting stages for Options.FromStage.
const onPurpose = "redo"

func newHistory() *history {
	return &history{status: Status{Ending: Running}, redone: map[taskKey]bool{}, transient: map[Destination]bool{}, placed: map[string]Destination{}}
}

func (h *history) stage(name string) *stageHistory {
	if i := h.index(name); i >= 0 {
		return h.stages[i]
	}
	return nil
}

func (h *history) index(name string) int {
	return slices.IndexFunc(h.stages, func(s *stageHistory) bool { return s.name == name })
}

func (h *history) apply(e Event) {
	h.status.Updated = e.Time
	stage := h.stage(e.Stage)
	var at Destination
	if e.Destination != nil {
		at = *e.Destination
	}
	switch {
	case e.Type == EventAttemptStarted:
		h.status.Attempts, h.status.Ending, h.status.Value, h.status.Reason = e.Attempt, Running, nil, ""
	case e.Type == EventAttemptEnded:
		h.status.Ending, h.status.Value, h.status.Reason = Ending(e.Outcome), e.Value, e.Text
	case e.Type == EventTurnEnded:
		h.status.Usage.add(e.Usage)

	case e.Type == EventStageStarted && stage == nil:
		h.stages = append(h.stages, &stageHistory{name: e.Stage, itemsID: e.ID, items: map[string]json.RawMessage{}})
	case e.Type == EventStageStarted:
		stage.saved, stage.itemsID = false, e.ID
		stage.received = slices.DeleteFunc(stage.received, func(r receipt) bool { return !stage.keeps(r) })
	case e.Type == EventReceived && stage != nil:
		stage.received = append(stage.received, receipt{e.ID, e.Item})
	case e.Type == EventItemSaved && stage != nil:
		stage.items[e.Name] = e.Value
	case e.Type == EventStageSaved && stage != nil:
		stage.saved, stage.value, stage.sessions = true, e.Value, e.Sessions
	case e.Type == EventStagesForgotten:
		h.forget(e.Stages, e.Outcome == onPurpose)

	case e.Type == EventTaskStarting && e.Name == "":
		h.transient[at] = true
	case e.Type == EventTaskStarting:
		if delete(h.redone, taskKey{at, e.Name}); stage != nil {
			stage.tasks = append(stage.tasks, taskKey{at, e.Name})
		}
	case e.Type == EventTasksStopped:
		delete(h.transient, at)
	case e.Type == EventAgentPlaced:
		h.placed[e.Name] = at
	case e.Type == EventAgentRemoved:
		delete(h.placed, e.Name)
	}
}

func (h *history) usedUp(mail string) bool {
	return slices.ContainsFunc(h.stages, func(s *stageHistory) bool {
		return slices.ContainsFunc(s.received, func(r receipt) bool { return r.mail == mail && s.keeps(r) })
	})
}

// keeps reports whether what took an event has been saved.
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
