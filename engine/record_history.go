package engine

import (
	"encoding/json"
	"maps"
	"slices"
)

// A history is the state of a run that its events add up to. Replaying the log rebuilds it.
type history struct {
	status Status
	budget Budget
	// sessionUsage holds what has been counted of each harness session, by its id.
	sessionUsage map[string]Usage
	// stages holds the outermost stages that were started and are not forgotten, in order.
	// stagesByName also holds those within them, by their paths.
	stages       []*stageHistory
	stagesByName map[string]*stageHistory
	// takenBy names the stage that last took each entry of the mailbox.
	takenBy map[string]string

	// redone holds the keyed tasks of forgotten stages and items, which must start anew.
	redone map[taskKey]bool
	// claimed holds the keyed tasks that the latest attempt has asked for. They are not
	// redone, since its workflow may be using them.
	claimed map[taskKey]bool

	// These hold what a killed attempt may have left on machines.
	unkeyedTasks map[Destination][]string // by their labels
	agentDirs    map[string]Destination
	workers      []waitingWorker
}

type stageHistory struct {
	name string // its path
	// parent is nil for an outermost stage.
	parent     *stageHistory
	parentItem string
	branch     branch

	saved           bool
	value           json.RawMessage
	harnessSessions map[string]Session
	items           map[string]json.RawMessage
	itemSessions    map[string]map[string]Session
	itemsID         string // tells one list of items from another
	// An item's name is "" in these four if the stage has no items. In tasks it is also ""
	// if the log does not say.
	tasks    map[string][]taskKey           // by item
	received map[string]string              // the item that took each entry of the mailbox
	inner    map[string][]*stageHistory     // by item, in order
	answers  map[string]map[question]string // by item
}

type taskKey struct {
	at  Destination
	key string
}

// outcomeRedo is the Outcome of an [EventStagesForgotten] that [Options.FromStage] asked for.
const outcomeRedo = "redo"

func newHistory() *history {
	return &history{
		status:       Status{Ending: Running},
		stagesByName: map[string]*stageHistory{},
		takenBy:      map[string]string{},
		redone:       map[taskKey]bool{},
		claimed:      map[taskKey]bool{},
		unkeyedTasks: map[Destination][]string{},
		sessionUsage: map[string]Usage{},
		agentDirs:    map[string]Destination{},
	}
}

// stage returns nil unless the stage was started and is not forgotten.
func (h *history) stage(name string) *stageHistory { return h.stagesByName[name] }

// within returns the stages that are directly within a stage or one of its items, in order.
// For the stage "" it returns the outermost ones.
func (h *history) within(stage, item string) []*stageHistory {
	if stage == "" {
		return h.stages
	}
	if s := h.stage(stage); s != nil {
		return s.inner[item]
	}
	return nil
}

// addStage adds the stage that an event starts.
func (h *history) addStage(start Event) {
	s := &stageHistory{
		name:         start.Stage,
		items:        map[string]json.RawMessage{},
		itemSessions: map[string]map[string]Session{},
		tasks:        map[string][]taskKey{},
		received:     map[string]string{},
		inner:        map[string][]*stageHistory{},
		answers:      map[string]map[question]string{},
	}
	if parent := h.stage(start.Parent); start.Parent != "" && parent != nil {
		s.parent = parent
		s.parentItem = start.ParentItem
		parent.inner[s.parentItem] = append(parent.inner[s.parentItem], s)
	} else {
		h.stages = append(h.stages, s)
	}
	h.stagesByName[s.name] = s
}

// parentName returns the path of the stage that s is within, or "".
func (s *stageHistory) parentName() string {
	if s.parent == nil {
		return ""
	}
	return s.parent.name
}

// walk visits s and all the stages within it.
func (s *stageHistory) walk(visit func(*stageHistory)) {
	visit(s)
	for _, item := range slices.Sorted(maps.Keys(s.inner)) {
		for _, inner := range s.inner[item] {
			inner.walk(visit)
		}
	}
}

// knownItems returns the names of the items of which s holds anything, sorted.
func (s *stageHistory) knownItems() []string {
	names := slices.Collect(maps.Keys(s.items))
	names = slices.AppendSeq(names, maps.Keys(s.tasks))
	names = slices.AppendSeq(names, maps.Keys(s.inner))
	names = slices.AppendSeq(names, maps.Keys(s.answers))
	slices.Sort(names)
	return slices.Compact(names)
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
		h.budget = e.Budget.or(h.budget)
		clear(h.claimed)
	case EventAttemptEnded:
		h.status.Ending = Ending(e.Outcome)
		h.status.Value = e.Value
		h.status.Reason = e.Text
	case EventTurnEnded:
		h.status.Usage.add(e.Usage)
		for _, session := range e.Sessions {
			h.sessionUsage[session.ID] = session.Usage
		}

	case EventStageStarted:
		if h.stage(e.Stage) == nil {
			h.addStage(e)
		}
	case EventStagesForgotten:
		h.forgetStages(e.Stages)
	case EventItemsForgotten:
		h.forgetItems(e.Stage, e.Names)
	case EventReceived:
		h.takenBy[e.ID] = e.Stage

	case EventTaskStarting:
		if e.Name == "" {
			h.unkeyedTasks[at] = append(h.unkeyedTasks[at], e.Text)
		} else {
			delete(h.redone, taskKey{at: at, key: e.Name})
			h.claimed[taskKey{at: at, key: e.Name}] = true
		}
	case EventTasksStopped:
		delete(h.unkeyedTasks, at)
	case EventAgentPlaced:
		h.agentDirs[e.Name] = at
	case EventAgentRemoved:
		delete(h.agentDirs, e.Name)
	case EventWorkerStarted:
		h.workers = append(h.workers, waitingWorker{at: at, host: e.Text, socket: e.Name})
	case EventWorkerEnded:
		h.workers = slices.DeleteFunc(h.workers, func(w waitingWorker) bool { return w.at == at && w.socket == e.Name })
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
		s.branch = e.Branch
		maps.DeleteFunc(s.received, func(_, item string) bool { return !s.keeps(item) })
	case EventStageReused:
		s.branch = e.Branch
	case EventStageFailed, EventItemFailed:
		if e.Outcome != string(Interrupted) {
			delete(s.answers, e.Name)
		}
	case EventQuestionEnded:
		s.keepAnswer(e)
	case EventReceived:
		s.received[e.ID] = e.Item
	case EventItemsRenamed:
		s.itemsID = e.ID
		s.renameItems(e.Renamed)
	case EventItemSaved:
		s.items[e.Name] = e.Value
		s.itemSessions[e.Name] = e.Sessions
	case EventStageSaved:
		s.saved = true
		s.value = e.Value
		s.harnessSessions = e.Sessions
	case EventTaskStarting:
		if e.Name != "" {
			s.tasks[e.Item] = append(s.tasks[e.Item], taskKey{at: at, key: e.Name})
		}
	}
}

// renameItems moves what the stage holds of some items to their new names.
func (s *stageHistory) renameItems(renamed map[string]string) {
	for former, name := range renamed {
		if value := s.items[former]; value != nil {
			s.items[name] = value
			delete(s.items, former)
		}
		if tasks := s.tasks[former]; tasks != nil {
			s.tasks[name] = tasks
			delete(s.tasks, former)
		}
	}
	for entryID, item := range s.received {
		if name, ok := renamed[item]; ok {
			s.received[entryID] = name
		}
	}
}

// usedUp reports whether a saved stage or item has taken this entry of the mailbox,
// itself or in a stage within it.
func (h *history) usedUp(entryID string) bool {
	s := h.stage(h.takenBy[entryID])
	if s == nil {
		return false
	}
	item, taken := s.received[entryID]
	for ; taken && s != nil; s, item = s.parent, s.parentItem {
		if s.keeps(item) {
			return true
		}
	}
	return false
}

// keeps reports whether the stage, or this item of it, has been saved.
func (s *stageHistory) keeps(item string) bool {
	return s.saved || item != "" && s.items[item] != nil
}
