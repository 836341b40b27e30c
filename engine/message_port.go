package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/awf/awf/engine/internal/messaging"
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

// Port is how a [Holder] acts for participants. It is safe for concurrent use.
type Port struct {
	run    *Run
	cancel context.CancelCauseFunc
}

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

// Participants returns the keys of the participants that the workflow has connected.
func (p *Port) Participants() (keys []string) {
	state := p.run.state
	state.view(func() { keys = state.participants() })
	return keys
}

func (s *runState) participants() []string {
	return slices.DeleteFunc(s.router.Keys(), s.router.IsAgent)
}

// Questions returns the open questions to participants, oldest first.
func (p *Port) Questions() (open []Message) {
	state := p.run.state
	state.view(func() {
		for _, q := range state.router.OpenQuestions(messaging.Anyone, messaging.Anyone) {
			if state.router.IsParticipant(q.To) {
				question := state.export(q)
				question.Text = p.run.mask(question.Text)
				open = append(open, *question)
			}
		}
	})
	return open
}

// Reply answers a question of m.To, and returns the reply's id. m.From and m.ReplyTo
// are needed only to tell several questions apart. The first answer wins. Via says
// in a word how it came, such as "terminal".
func (p *Port) Reply(m Message, via string) (id string, err error) {
	state := p.run.state
	return p.deliver(m, func() (*messaging.Message, error) {
		q, err := state.findQuestion(m)
		if err != nil {
			return nil, err
		}
		return state.reply(q, m.Text, via)
	})
}

// findQuestion returns the one question that a participant's reply can be meant for.
func (s *runState) findQuestion(reply Message) (*messaging.Message, error) {
	asker := reply.To
	if reply.ReplyTo != "" {
		q := s.router.Question(reply.ReplyTo)
		if q == nil || q.From != asker || q.To != cmp.Or(reply.From, q.To) || !s.router.IsParticipant(q.To) {
			reason := fmt.Sprintf("%s has no question %s in this attempt", asker, reply.ReplyTo)
			return nil, &Refusal{Code: "expired", Reason: reason}
		}
		return q, nil
	}

	var ids []string
	for _, q := range s.router.OpenQuestions(asker, reply.From) {
		if s.router.IsParticipant(q.To) {
			ids = append(ids, q.ID)
		}
	}
	switch len(ids) {
	case 0:
		return nil, &Refusal{Code: "expired", Reason: asker + " has no open question"}
	case 1:
		return s.router.Question(ids[0]), nil
	}
	reason := asker + " has several open questions: " + strings.Join(ids, ", ")
	return nil, &Refusal{Code: "ambiguous", Reason: reason, Choices: ids}
}

// Send writes m.Text to the agent m.To, and returns the message's id. m.From is
// needed only if several participants have a route to it.
func (p *Port) Send(m Message) (id string, err error) {
	state := p.run.state
	return p.deliver(m, func() (*messaging.Message, error) {
		from, err := state.findSender(m)
		if err != nil {
			return nil, err
		}
		return state.send(messaging.Message{From: from, To: m.To, Text: m.Text}, 0)
	})
}

// findSender returns the participant that a message is from. The run must have one.
func (s *runState) findSender(m Message) (string, error) {
	if m.From != "" {
		return m.From, nil
	}
	all := s.participants()
	var open, closed []string
	for _, key := range all {
		switch route := s.router.Route(key, m.To); {
		case route == nil:
		case route.Closed:
			closed = append(closed, key)
		default:
			open = append(open, key)
		}
	}
	if len(open) > 1 {
		reason := "several participants may write to " + m.To + ": " + strings.Join(open, ", ")
		return "", &Refusal{Code: "ambiguous", Reason: reason, Choices: open}
	}
	// Without an open route the message will be refused, and "closed" explains more than
	// "no-route" does.
	return slices.Concat(open, closed, all)[0], nil
}

// deliver checks both ends of a participant's message, and calls send with the state
// locked. It returns the id of what was sent, once that is on disk.
func (p *Port) deliver(m Message, send func() (*messaging.Message, error)) (id string, err error) {
	var sent *messaging.Message
	p.run.state.update(func() {
		err = p.checkEnds(m)
		if err == nil {
			sent, err = send()
		}
	})
	if refusal, ok := errors.AsType[*messaging.Refusal](err); ok {
		// What an agent knows as "peer-stopped", a participant knows as "stopped".
		return "", &Refusal{Code: strings.TrimPrefix(refusal.Code, "peer-"), Reason: refusal.Reason}
	}
	if err != nil {
		return "", err
	}
	if err := p.run.journal.sync(); err != nil {
		return "", err
	}
	return sent.ID, nil
}

func (p *Port) checkEnds(m Message) error {
	state := p.run.state
	participants := state.participants()
	switch {
	case p.run.ctx.Err() != nil:
		return &Refusal{Code: "ended", Reason: "the run has ended"}
	case len(participants) == 0 || m.From != "" && !state.router.IsParticipant(m.From):
		reason := strings.TrimSpace("the run has no participant " + m.From)
		return &Refusal{Code: "no-participant", Reason: reason, Choices: participants}
	case m.To != messaging.Workflow && !state.router.IsAgent(m.To):
		return &Refusal{Code: "unknown-agent", Reason: "the run has no agent " + m.To}
	}
	return nil
}

// Nudge makes the run look at its mailbox now, rather than within a second.
func (p *Port) Nudge() {
	state := p.run.state
	state.update(func() { state.nudges++ })
}

// Cancel ends the attempt as [Cancelled], with cause as its error. It does not wait for that.
func (p *Port) Cancel(cause error) { p.cancel(cause) }

// Log adds a line to the run's log. It must not be called once the holder is released.
func (p *Port) Log(message string) { p.run.Log(message) }

// Mask returns text without the attempt's secrets. Events and results are masked already.
func (p *Port) Mask(text string) string { return p.run.mask(text) }
