package engine

import (
	"strings"
	"time"

	"github.com/awf/awf/engine/internal/messaging"
)

// This file joins the router to the journal and to timers. Every method in it needs the
// run's state locked.

// questionDeadline is when a question times out.
type questionDeadline struct {
	at    time.Time
	timer *time.Timer
}

var errBlank = &messaging.Refusal{Code: "invalid-request", Reason: "the text is blank"}

// send sends a message or a question. A question times out after timeout or after its
// route's timeout, whichever is shorter. Zero means no limit.
func (s *runState) send(m messaging.Message, timeout time.Duration) (*messaging.Message, error) {
	if strings.TrimSpace(m.Text) == "" {
		return nil, errBlank
	}
	sent, err := s.router.Send(m)
	if err != nil {
		return nil, err
	}

	limit := s.routes[s.router.Route(m.From, m.To)].timeout
	if limit > 0 && (timeout == 0 || limit < timeout) {
		timeout = limit
	}
	if m.IsQuestion && timeout > 0 {
		timer := time.AfterFunc(timeout, func() {
			s.update(func() { s.router.End(sent, messaging.TimedOut) })
		})
		s.deadlines[sent] = questionDeadline{at: time.Now().Add(timeout), timer: timer}
	}
	return sent, nil
}

func (s *runState) reply(q *messaging.Message, text, via string) (*messaging.Message, error) {
	if strings.TrimSpace(text) == "" {
		return nil, errBlank
	}
	return s.router.Reply(q, text, via)
}

// releaseQuestions ends every open question.
func (s *runState) releaseQuestions() {
	for _, q := range s.router.OpenQuestions(messaging.Anyone, messaging.Anyone) {
		s.router.End(q, messaging.Released)
	}
}

// recordMessage is the router's Record.
func (s *runState) recordMessage(m *messaging.Message) error {
	return s.publish(Event{Type: EventMessage, Stage: m.Origin.Stage, Item: m.Origin.Item, Message: s.export(m)})
}

// questionEnded is the router's Ended.
func (s *runState) questionEnded(q *messaging.Message) {
	if deadline, ok := s.deadlines[q]; ok {
		deadline.timer.Stop()
		delete(s.deadlines, q)
	}
	// The asker's clock was paused if the question was to a participant.
	if asker := s.agents[q.From]; asker != nil && asker.current != nil {
		asker.current.clock.resume()
	}
	ended := Event{
		Type:    EventQuestionEnded,
		ID:      q.ID,
		Outcome: string(q.Ending),
		Text:    q.Answer,
		Name:    q.Via,
		Message: s.export(q),
		Stage:   q.Origin.Stage,
		Item:    q.Origin.Item,
		Branch:  q.Origin.Branch,
		Repeat:  q.Origin.Repeat,
		Masked:  s.journal.secrets.Holds(q.Answer),
	}
	// The question has ended whether or not the log can take that.
	_ = s.publish(ended)
}

// publish logs an event and queues it for the holders.
func (s *runState) publish(e Event) error {
	logged, err := s.journal.append(e)
	if err != nil {
		return err
	}
	s.published = append(s.published, logged)
	return nil
}

// export returns a message in the form that the log and the holders get.
func (s *runState) export(m *messaging.Message) *Message {
	return &Message{
		ID:       m.ID,
		From:     m.From,
		To:       m.To,
		Text:     m.Text,
		Question: m.IsQuestion,
		ReplyTo:  m.ReplyTo,
		Outside:  s.router.IsParticipant(m.To),
	}
}
