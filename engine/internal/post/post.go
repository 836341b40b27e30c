// Package post holds the rules of messaging, as a plain state machine: it has no
// clock, no lock and no socket.
package post

import (
	"fmt"
	"slices"
)

// Workflow is the sender of the workflow's own questions.
const Workflow = "workflow"

const (
	// MaxText is the size of the largest message.
	MaxText   = 16 << 10
	maxUnread = 16
)

// Ending says how a question ended.
type Ending string

// The endings of a question.
const (
	Replied   Ending = "replied"
	TimedOut  Ending = "timed-out"
	Failed    Ending = "failed"
	Released  Ending = "released"  // the asker left
	Withdrawn Ending = "withdrawn" // it did so before the question was shown
)

// Message is a message, a question or a reply.
type Message struct {
	ID, From, To, Text string
	IsQuestion         bool
	// ReplyTo is the id of the question that it answers, and Via how it came.
	ReplyTo, Via string

	// The rest is a question's. Once it has been shown it is a debt.
	Shown    bool
	Reminded bool
	Ending   Ending
	Answer   string
}

// Route lets From write to To, and with Both the other way too.
type Route struct {
	From, To, Purpose string
	Both              bool
	Max               int
	Closed            bool
	used              int
}

// Refusal is a rule's no.
type Refusal struct{ Code, Reason string }

func (r *Refusal) Error() string { return r.Reason }

func refuse(code, format string, args ...any) error {
	return &Refusal{code, fmt.Sprintf(format, args...)}
}

type party struct {
	outside, stopped bool
	// unread holds messages to an agent, and its own questions that ended unanswered.
	unread []*Message
}

// Office carries the messages of one attempt.
type Office struct {
	// Attempt starts each id.
	Attempt int
	// Record logs a new message before it takes effect, and Ended the end of a question.
	Record func(*Message) error
	Ended  func(*Message)

	parties   map[string]*party
	routes    []*Route
	questions []*Message
	count     int
}

// Join adds an agent, or a participant from outside.
func (o *Office) Join(key string, outside bool) error {
	if key == Workflow || o.parties[key] != nil {
		return fmt.Errorf("the name %s is taken", key)
	} else if o.parties == nil {
		o.parties = map[string]*party{}
	}
	o.parties[key] = &party{outside: outside}
	return nil
}

// IsAgent and IsParticipant report what has joined under a key.
func (o *Office) IsAgent(key string) bool { return o.parties[key] != nil && !o.parties[key].outside }
func (o *Office) IsParticipant(key string) bool {
	return o.parties[key] != nil && o.parties[key].outside
}

// IsStopped reports whether an agent cannot take messages.
func (o *Office) IsStopped(key string) bool { return o.parties[key].stopped }

// Open adds a route, in the place of any earlier one the same way.
func (o *Office) Open(r *Route) error {
	switch {
	case o.parties[r.From] == nil || o.parties[r.To] == nil || r.From == r.To:
		return fmt.Errorf("a route joins two different agents or participants, not %q and %q", r.From, r.To)
	case !o.IsAgent(r.From) && !o.IsAgent(r.To):
		return fmt.Errorf("a route needs an agent at one end")
	}
	o.routes = append(o.routes, r)
	return nil
}

// Route returns the route that counts from one to another: the latest open one, else
// a closed one, else nil.
func (o *Office) Route(from, to string) (found *Route) {
	for _, r := range o.routes {
		if (r.From == from && r.To == to || r.Both && r.From == to && r.To == from) && (!r.Closed || found == nil || found.Closed) {
			found = r
		}
	}
	return found
}

// Keys returns the agents and participants, sorted.
func (o *Office) Keys() (keys []string) {
	for key := range o.parties {
		keys = append(keys, key)
	}
	slices.Sort(keys)
	return keys
}

// Left returns how many more messages a route takes.
func (r *Route) Left() int { return r.Max - r.used }

// Send logs a message, or a question. The workflow needs no route.
func (o *Office) Send(m Message) (*Message, error) {
	route, cost := o.Route(m.From, m.To), 1
	if m.IsQuestion {
		cost++ // room for the reply
	}
	if m.From == Workflow && o.IsParticipant(m.To) {
		route = &Route{Max: cost}
	}
	switch {
	case route == nil:
		return nil, refuse("no-route", "%s has no route to %s", m.From, m.To)
	case route.Closed:
		return nil, refuse("closed", "the route to %s has closed", m.To)
	case o.parties[m.To].stopped:
		return nil, refuse("peer-stopped", "%s has stopped", m.To)
	case len(m.Text) > MaxText:
		return nil, errTooLarge
	case m.IsQuestion && m.From != Workflow && o.Awaited(m.From) != nil:
		return nil, refuse("awaiting", "you already await a reply from %s", o.Awaited(m.From).To)
	case m.IsQuestion && o.waitsFor(m.To, m.From):
		return nil, refuse("cycle", "%s is itself waiting for you", m.To)
	case route.Left() < cost:
		return nil, refuse("limit", "the route to %s has carried its %d messages", m.To, route.Max)
	case o.countUnread(m.To) >= maxUnread:
		return nil, refuse("inbox-full", "%s has %d unread messages", m.To, maxUnread)
	}
	if err := o.deliver(&m); err != nil {
		return nil, err
	}
	if route.used += cost; m.IsQuestion {
		m.Shown, o.questions = o.IsParticipant(m.To), append(o.questions, &m)
	}
	return &m, nil
}

var errTooLarge = refuse("too-large", "a message is at most %d KiB", MaxText>>10)

func (o *Office) deliver(m *Message) error {
	m.ID = fmt.Sprintf("%d.%d", o.Attempt, o.count+1)
	if err := o.Record(m); err != nil {
		return err
	}
	if o.count++; o.IsAgent(m.To) {
		o.parties[m.To].unread = append(o.parties[m.To].unread, m)
	}
	return nil
}

// countUnread leaves out what answers the agent's own questions, which always gets through.
func (o *Office) countUnread(key string) (n int) {
	for _, m := range o.parties[key].unread {
		if m.To == key && m.ReplyTo == "" {
			n++
		}
	}
	return n
}

// HasMail reports whether an agent has anything to be shown.
func (o *Office) HasMail(key string) bool { return len(o.parties[key].unread) > 0 }

// Collect returns what an agent has not been shown, once. Its questions become debts.
func (o *Office) Collect(key string) (mail []Message) {
	for _, m := range o.parties[key].unread {
		m.Shown, mail = m.Shown || m.To == key, append(mail, *m)
	}
	o.parties[key].unread = nil
	return mail
}
