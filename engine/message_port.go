package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/awf/awf/engine/internal/post"
)

// Message is something that one agent or participant, or the workflow, says to another.
type Message struct {
	// ID is the attempt's number, a dot and a count.
	ID   string `json:"id"`
	From string `json:"from"`
	To   string `json:"to"`
	Text string `json:"text"`
	// Question says that it awaits a reply, and ReplyTo which question it answers.
	Question bool   `json:"question"`
	ReplyTo  string `json:"reply_to,omitempty"`
	// Outside says that To is a participant.
	Outside bool `json:"outside,omitempty"`
}

// A Holder answers for participants. It is called before the workflow starts. Its
// tell, unless nil, then gets each [EventMessage] and [EventQuestionEnded] once the
// log has it, in order, and may call the port. Its release, unless nil, is called
// after the last, while the run is still locked.
type Holder func(port *Port) (tell func(Event), release func())

// Port is how a [Holder] acts for participants. It is safe for concurrent use.
type Port struct{ run *Run }

// Refusal is the error of a reply or a message that was not delivered.
type Refusal struct {
	// Code is one of those in docs/messaging.md.
	Code, Reason string
	// Choices holds what would have told several matches apart.
	Choices []string
}

func (r *Refusal) Error() string { return r.Reason }

// Record returns the run's record.
func (p *Port) Record() *Record { return p.run.journal.record }

// Participants returns the keys of those that are connected.
func (p *Port) Participants() (keys []string) {
	p.run.change(func() { keys = p.participants() })
	return keys
}

func (p *Port) participants() []string {
	return slices.DeleteFunc(p.run.office.Keys(), p.run.office.IsAgent)
}

// Questions returns the open questions to participants, oldest first.
func (p *Port) Questions() (open []Message) {
	r := p.run
	r.change(func() {
		for _, q := range r.office.Pending("", "") {
			if r.office.IsParticipant(q.To) {
				open = append(open, *r.describe(q))
			}
		}
	})
	return open
}

// Reply answers a question of m.To, and returns the reply's id. m.From and m.ReplyTo
// are needed only to tell several questions apart. The first answer wins. Via says
// in a word how it came, such as "terminal".
func (p *Port) Reply(m Message, via string) (id string, err error) {
	office := &p.run.office
	return p.act(m, func() (*post.Message, error) {
		open := slices.DeleteFunc(office.Pending(m.To, m.From), func(q *post.Message) bool { return !office.IsParticipant(q.To) })
		if q := office.Question(m.ReplyTo); q != nil && q.From == m.To && q.To == cmp.Or(m.From, q.To) && office.IsParticipant(q.To) {
			open = []*post.Message{q}
		} else if m.ReplyTo != "" {
			return nil, &Refusal{Code: "expired", Reason: fmt.Sprintf("%s has no question %s in this attempt", m.To, m.ReplyTo)}
		}
		switch len(open) {
		case 0:
			return nil, &Refusal{Code: "expired", Reason: m.To + " has no open question"}
		case 1:
			return p.run.reply(open[0], m.Text, via)
		}
		var ids []string
		for _, q := range open {
			ids = append(ids, q.ID)
		}
		return nil, &Refusal{"ambiguous", m.To + " has several open questions: " + strings.Join(ids, ", "), ids}
	})
}

// Send writes m.Text to the agent m.To, and returns the message's id. m.From is
// needed only if several participants have a route to it.
func (p *Port) Send(m Message) (id string, err error) {
	return p.act(m, func() (*post.Message, error) {
		senders := p.participants()
		routed := slices.DeleteFunc(slices.Clone(senders), func(key string) bool { return p.run.office.Route(key, m.To) == nil })
		open := slices.DeleteFunc(slices.Clone(routed), func(key string) bool { return p.run.office.Route(key, m.To).Closed })
		if m.From == "" && len(open) > 1 {
			return nil, &Refusal{"ambiguous", "several participants may write to " + m.To + ": " + strings.Join(open, ", "), open}
		}
		// Without an open route, the next best sender gets the refusal that says most.
		return p.run.send(post.Message{From: cmp.Or(m.From, slices.Concat(open, routed, senders)[0]), To: m.To, Text: m.Text}, 0)
	})
}

func (p *Port) act(m Message, do func() (*post.Message, error)) (id string, err error) {
	r := p.run
	r.change(func() {
		var sent *post.Message
		switch {
		case r.life.Err() != nil:
			err = &Refusal{Code: "ended", Reason: "the run has ended"}
		case len(p.participants()) == 0 || m.From != "" && !r.office.IsParticipant(m.From):
			err = &Refusal{"no-participant", strings.TrimSpace("the run has no participant " + m.From), p.participants()}
		case m.To != post.Workflow && !r.office.IsAgent(m.To):
			err = &Refusal{Code: "unknown-agent", Reason: "the run has no agent " + m.To}
		default:
			if sent, err = do(); err == nil {
				id = sent.ID
			}
		}
	})
	if rule, ok := errors.AsType[*post.Refusal](err); ok {
		err = &Refusal{Code: strings.TrimPrefix(rule.Code, "peer-"), Reason: rule.Reason}
	}
	return id, err
}

// Nudge makes the run look at its mailbox now, rather than within a second.
func (p *Port) Nudge() { p.run.change(func() { p.run.nudges++ }) }

// tell logs an event and queues it for the holders, with the board locked.
func (r *Run) tell(e Event) error {
	e, err := r.journal.append(e, true)
	if err == nil {
		r.told = append(r.told, e)
	}
	return err
}

// seat starts the holders, and returns the function that sees them off.
func (r *Run) seat(holders []Holder) (release func()) {
	ctx, stop := context.WithCancel(context.Background())
	var done []chan struct{}
	for _, holder := range holders {
		tell, release := holder(&Port{r})
		finished := make(chan struct{})
		done = append(done, finished)
		go func() {
			defer close(finished)
			for next, last := 0, false; !last; {
				last = r.await(ctx, func() bool { return next < len(r.told) }) != nil
				var news []Event
				r.change(func() { news, next = r.told[next:], len(r.told) })
				for _, e := range news {
					if tell != nil {
						tell(e)
					}
				}
			}
			if release != nil {
				release()
			}
		}()
	}
	return func() {
		stop()
		for _, finished := range done {
			<-finished
		}
	}
}
