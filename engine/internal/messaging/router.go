// Package messaging holds the rules by which a run's agents and participants send each
// other messages, questions and replies. A [Router] is a plain state machine: it has no
// clock, lock or socket, and the engine supplies all three.
package messaging

import (
	"errors"
	"fmt"
	"maps"
	"slices"
)

// Workflow is the sender of the workflow's own questions.
const Workflow = "workflow"

const (
	// maxText is the size of the largest message, in bytes.
	maxText   = 16 << 10
	maxUnread = 16
)

// Message is a plain message, a question or a reply.
type Message struct {
	ID, From, To, Text string
	IsQuestion         bool
	// ReplyTo is the id of the question that a reply answers. Via says in a word how
	// the answer came, and is set on both the reply and its question.
	ReplyTo, Via string
	// Origin is set on the workflow's questions and on the replies to them. The router only carries it.
	Origin Origin

	// The remaining fields apply only to a question.
	shown    bool   // the recipient has seen it, and so must reply
	reminded bool   // the recipient has had its one reminder
	Ending   Ending // empty while the question is open
	Answer   string
}

// Origin is where in the workflow a question was asked.
type Origin struct {
	Stage, Item string
	Branch      []int
	// Repeat is how often the same question had been asked there before.
	Repeat int
}

// Route lets From write to To, and with Both the other way too. It carries at most Max
// messages.
type Route struct {
	From, To, Purpose string
	Both              bool
	Max               int
	Closed            bool
	used              int
}

// Left returns how many more messages the route can carry.
func (r *Route) Left() int { return r.Max - r.used }

func (r *Route) connects(from, to string) bool {
	return r.From == from && r.To == to || r.Both && r.From == to && r.To == from
}

// Refusal is the error for a message that the rules do not allow.
type Refusal struct{ Code, Reason string }

func (r *Refusal) Error() string { return r.Reason }

func refuse(code, format string, args ...any) error {
	return &Refusal{Code: code, Reason: fmt.Sprintf(format, args...)}
}

var errTooLarge = refuse("too-large", "a message is at most %d KiB", maxText>>10)

// A member is an agent or a participant.
type member struct {
	participant bool
	stopped     bool
	// unread holds the messages to an agent, and its own questions that ended unanswered.
	unread []*Message
}

// Router carries the messages of one attempt. It is not safe for concurrent use.
type Router struct {
	// Attempt is the first part of each message's id.
	Attempt int
	// Record is called with each new message before it takes effect. If it fails, the
	// message is not sent.
	Record func(*Message) error
	// Ended is called once for each question, when it ends.
	Ended func(*Message)

	members   map[string]*member
	routes    []*Route
	questions []*Message
	count     int
}

// AddAgent adds an agent. It fails if the key is taken.
func (r *Router) AddAgent(key string) error { return r.add(key, &member{}) }

// AddParticipant adds a person or a program outside the run. It fails if the key is taken.
func (r *Router) AddParticipant(key string) error { return r.add(key, &member{participant: true}) }

func (r *Router) add(key string, m *member) error {
	if key == Workflow || r.members[key] != nil {
		return fmt.Errorf("the name %s is taken", key)
	}
	if r.members == nil {
		r.members = map[string]*member{}
	}
	r.members[key] = m
	return nil
}

// IsAgent reports whether key names an agent.
func (r *Router) IsAgent(key string) bool {
	return r.members[key] != nil && !r.members[key].participant
}

// IsParticipant reports whether key names a participant.
func (r *Router) IsParticipant(key string) bool {
	return r.members[key] != nil && r.members[key].participant
}

// IsStopped reports whether an agent has stopped taking messages.
func (r *Router) IsStopped(key string) bool { return r.members[key].stopped }

// Keys returns the keys of all agents and participants, sorted.
func (r *Router) Keys() []string { return slices.Sorted(maps.Keys(r.members)) }

// AddRoute adds a route, which takes the place of any earlier one in the same direction.
func (r *Router) AddRoute(route *Route) error {
	from, to := route.From, route.To
	switch {
	case r.members[from] == nil || r.members[to] == nil || from == to:
		return fmt.Errorf("a route joins two different agents or participants, not %q and %q", from, to)
	case !r.IsAgent(from) && !r.IsAgent(to):
		return errors.New("a route needs an agent at one end")
	}
	r.routes = append(r.routes, route)
	return nil
}

// Route returns the latest open route between two members. If none is open it returns
// the latest closed one, and if there has never been one it returns nil.
func (r *Router) Route(from, to string) *Route {
	var closed *Route
	for _, route := range slices.Backward(r.routes) {
		if !route.connects(from, to) {
			continue
		}
		if !route.Closed {
			return route
		}
		if closed == nil {
			closed = route
		}
	}
	return closed
}

// Send delivers a message or a question, and returns it with its id. The workflow needs
// no route to a participant.
func (r *Router) Send(m Message) (*Message, error) {
	cost := 1
	if m.IsQuestion {
		cost = 2 // A question reserves room for its reply.
	}
	route := r.Route(m.From, m.To)
	if m.From == Workflow && r.IsParticipant(m.To) {
		route = &Route{Max: cost}
	}
	if err := r.checkSend(&m, route, cost); err != nil {
		return nil, err
	}
	if err := r.deliver(&m); err != nil {
		return nil, err
	}

	route.used += cost
	if m.IsQuestion {
		m.shown = r.IsParticipant(m.To)
		r.questions = append(r.questions, &m)
	}
	return &m, nil
}

func (r *Router) checkSend(m *Message, route *Route, cost int) error {
	switch {
	case route == nil:
		return refuse("no-route", "%s has no route to %s", m.From, m.To)
	case route.Closed:
		return refuse("closed", "the route to %s has closed", m.To)
	case r.IsStopped(m.To):
		return refuse("peer-stopped", "%s has stopped", m.To)
	case len(m.Text) > maxText:
		return errTooLarge
	case m.IsQuestion && m.From != Workflow && r.Awaited(m.From) != nil:
		return refuse("awaiting", "you already await a reply from %s", r.Awaited(m.From).To)
	case m.IsQuestion && r.waitsFor(m.To, m.From):
		return refuse("cycle", "%s is itself waiting for you", m.To)
	case route.Left() < cost:
		return refuse("limit", "the route to %s has carried its %d messages", m.To, route.Max)
	case r.countUnread(m.To) >= maxUnread:
		return refuse("inbox-full", "%s has %d unread messages", m.To, maxUnread)
	}
	return nil
}

func (r *Router) deliver(m *Message) error {
	m.ID = fmt.Sprintf("%d.%d", r.Attempt, r.count+1)
	if err := r.Record(m); err != nil {
		return err
	}
	r.count++
	if r.IsAgent(m.To) {
		r.members[m.To].unread = append(r.members[m.To].unread, m)
	}
	return nil
}

// countUnread counts the messages that fill an agent's inbox. The outcomes of its own
// questions do not count, because they must always get through.
func (r *Router) countUnread(key string) int {
	n := 0
	for _, m := range r.members[key].unread {
		if m.To == key && m.ReplyTo == "" {
			n++
		}
	}
	return n
}

// HasUnread reports whether an agent has anything left to be shown.
func (r *Router) HasUnread(key string) bool { return len(r.members[key].unread) > 0 }

// TakeUnread returns what an agent has not been shown, and marks it as shown. From then
// on the agent must reply to the questions among it.
func (r *Router) TakeUnread(key string) []Message {
	var unread []Message
	for _, m := range r.members[key].unread {
		if m.To == key {
			m.shown = true
		}
		unread = append(unread, *m)
	}
	r.members[key].unread = nil
	return unread
}
