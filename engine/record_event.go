package engine

import (
	"encoding/json"
	"time"
)

// EventType says what an [Event] records. Readers must pass over types that they
// do not know.
type EventType string

// The types of event. docs/workflows.md says which fields each has.
const (
	EventAttemptStarted EventType = "attempt-started"
	EventAttemptEnded   EventType = "attempt-ended"
	EventLog            EventType = "log"

	EventStageStarted    EventType = "stage-started"
	EventStageSaved      EventType = "stage-saved"
	EventStageReused     EventType = "stage-reused"
	EventStageFailed     EventType = "stage-failed"
	EventStagesForgotten EventType = "stages-forgotten"
	EventItemStarted     EventType = "item-started"
	EventItemSaved       EventType = "item-saved"
	EventItemFailed      EventType = "item-failed"
	EventItemsForgotten  EventType = "items-forgotten"
	EventItemsRenamed    EventType = "items-renamed"
	EventTaskStarting    EventType = "task-starting"
	EventTasksStopped    EventType = "tasks-stopped"

	EventCallRunning EventType = "call-running"
	EventCallEnded   EventType = "call-ended"

	EventWorkerStarted EventType = "worker-started"
	EventWorkerEnded   EventType = "worker-ended"

	EventAgentPlaced      EventType = "agent-placed"
	EventAgentRemoved     EventType = "agent-removed"
	EventOperationStarted EventType = "operation-started"
	EventOperationEnded   EventType = "operation-ended"
	EventTurnStarted      EventType = "turn-started"
	EventTurnEnded        EventType = "turn-ended"
	EventResultAccepted   EventType = "result-accepted"
	EventWaiting          EventType = "waiting"
	EventRefused          EventType = "refused"
	EventToolCalled       EventType = "tool-called"
	EventToolEnded        EventType = "tool-ended"

	EventSessionStarted EventType = "session-started"
	EventAgentSaid      EventType = "agent-said"
	EventAgentAction    EventType = "agent-action"
	EventAgentOutput    EventType = "agent-output"
	EventTranscriptCut  EventType = "transcript-cut"

	EventMessage       EventType = "message"
	EventQuestionEnded EventType = "question-ended"
	EventReceived      EventType = "received"
)

// Event is one line of a run's log. It is written before it takes effect. Its text
// may come from a host or an agent, and is not escaped.
type Event struct {
	Time    time.Time `json:"time"`
	Attempt int       `json:"attempt"`
	Type    EventType `json:"type"`
	// Stage is the path of the innermost stage that was under way, if any.
	Stage string `json:"stage,omitempty"`
	Agent string `json:"agent,omitempty"`
	// Name is an item's name, a task's key, a tool's name, or the path of a directory or a socket.
	Name string `json:"name,omitempty"`
	// ID identifies an operation, a question or an event of the mailbox.
	ID string `json:"id,omitempty"`
	// Outcome is an ending, the kind of an outcome, or the code of a refusal.
	Outcome string          `json:"outcome,omitempty"`
	Text    string          `json:"text,omitempty"`
	Value   json.RawMessage `json:"value,omitempty"`

	Item        string             `json:"item,omitempty"` // the item of Stage in which it happened
	Items       int                `json:"items,omitempty"`
	Stages      []string           `json:"stages,omitempty"`
	Names       []string           `json:"names,omitempty"`   // the items that are forgotten
	Renamed     map[string]string  `json:"renamed,omitempty"` // new names of items, by their former ones
	Destination *Destination       `json:"destination,omitempty"`
	Sessions    map[string]Session `json:"sessions,omitempty"`
	Message     *Message           `json:"message,omitempty"`
	Usage       Usage              `json:"usage,omitzero"`
	Budget      Budget             `json:"budget,omitzero"` // the limits that an attempt was given

	// Hint and Detail belong to the error with which an attempt ended: the advice, and the stack.
	Hint   string `json:"hint,omitempty"`
	Detail string `json:"detail,omitempty"`

	// Parent and ParentItem are the stage and the item within which an inner stage starts or is
	// reused. Branch holds two numbers for each call of [Parallel] between them and it: which
	// call, and which of its branches.
	Parent     string  `json:"parent,omitempty"`
	ParentItem string  `json:"parent_item,omitempty"`
	Branch     []int   `json:"branch,omitempty"`
	Seconds    float64 `json:"seconds,omitempty"` // how long a call has taken
	// Repeat is how often the workflow had already asked the same question in that stage, item and branch.
	Repeat int `json:"repeat,omitempty"`
	// Masked says that the answer to a question held a secret, so that Text has only a part of it.
	Masked bool `json:"masked,omitempty"`
}

// Session is the state of an agent's harness session, which its next turn resumes.
type Session struct {
	ID string `json:"id"`
	// Place names the harness, machine and directory in which it can be resumed.
	Place string `json:"place"`
	// Operations counts the agent's operations, and Usage is what the session has used so far.
	Operations int   `json:"operations,omitempty"`
	Usage      Usage `json:"usage,omitzero"`
}

// Usage is what agents have used, as far as their harnesses report it.
type Usage struct {
	Turns        int     `json:"turns"`
	Seconds      float64 `json:"seconds"`
	InputTokens  int64   `json:"input_tokens"`
	CachedTokens int64   `json:"cached_tokens"`
	OutputTokens int64   `json:"output_tokens"`
	CostUSD      float64 `json:"cost_usd"`
}

func (u *Usage) add(more Usage) {
	u.Turns += more.Turns
	u.Seconds += more.Seconds
	u.InputTokens += more.InputTokens
	u.CachedTokens += more.CachedTokens
	u.OutputTokens += more.OutputTokens
	u.CostUSD += more.CostUSD
}
