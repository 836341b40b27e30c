package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/awf/awf/engine/internal/messaging"
	"github.com/awf/awf/envs"
)

// An item or an inner stage that is interrupted keeps the answers to its questions, so that
// the attempt which redoes it need not ask again. One that fails does not keep them, since
// an answer may be why it failed.

// A question is what tells one call of [Run.Ask] from others within a stage or an item.
type question struct {
	branch, participant, text string
	repeat                    int
}

// failureOutcome returns the Outcome of the event that says a stage or an item ended with err.
func failureOutcome(ctx context.Context, err error) string {
	_, spent := errors.AsType[budgetError](err)
	if ctx.Err() != nil || spent || errors.Is(err, envs.ErrConnectionLost) {
		return string(Interrupted)
	}
	return ""
}

// keepAnswer adds the answer that an [EventQuestionEnded] holds, if the workflow asked for it.
func (s *stageHistory) keepAnswer(e Event) {
	replied := e.Outcome == string(messaging.Replied) && e.Message != nil && e.Message.From == messaging.Workflow
	if !replied || e.Masked || s.parent == nil && e.Item == "" {
		return
	}
	if s.answers[e.Item] == nil {
		s.answers[e.Item] = map[question]string{}
	}
	q := question{branch: fmt.Sprint(e.Branch), participant: e.Message.To, text: e.Message.Text, repeat: e.Repeat}
	s.answers[e.Item][q] = e.Text
}

// nextQuestion counts a call of [Run.Ask], and returns what tells it from the others.
func (s *scope) nextQuestion(participant, text string) question {
	first := question{branch: fmt.Sprint(s.branch), participant: participant, text: s.run.mask(text)}
	s.mu.Lock()
	defer s.mu.Unlock()
	q := first
	q.repeat = s.asked[first]
	s.asked[first]++
	return q
}

// earlierAnswer returns what an interrupted attempt was told when it came to this question.
func (s *scope) earlierAnswer(q question) (answer string, found bool) {
	s.run.journal.read(func(h *history) {
		if stage := h.stage(s.stage); stage != nil {
			answer, found = stage.answers[s.item][q]
		}
	})
	return answer, found
}
