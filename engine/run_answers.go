package engine

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/awf/awf/engine/internal/messaging"
	"github.com/awf/awf/envs"
)

// An item or an inner stage that is interrupted keeps the answers to its questions, so that
// the attempt which redoes it need not ask again. One that fails does not keep them, since
// an answer may be why it failed.

// A question is what tells one call of [Run.Ask] from others within a stage or an item.
type question struct{ branch, participant, text string }

func newQuestion(b branch, participant, text string) question {
	return question{branch: fmt.Sprint(b), participant: participant, text: text}
}

// failureOutcome returns the Outcome of the event that says a stage or an item ended with err.
func failureOutcome(ctx context.Context, err error) string {
	if ctx.Err() != nil || errors.Is(err, envs.ErrConnectionLost) {
		return string(Interrupted)
	}
	return ""
}

// keepAnswer adds the answer that an [EventQuestionEnded] holds, if the workflow asked for it.
func (s *stageHistory) keepAnswer(e Event) {
	replied := e.Outcome == string(messaging.Replied) && e.Message != nil && e.Message.From == messaging.Workflow
	if !replied || s.parent == nil && e.Item == "" {
		return
	}
	if s.answers[e.Item] == nil {
		s.answers[e.Item] = map[question][]string{}
	}
	q := newQuestion(e.Branch, e.Message.To, e.Message.Text)
	s.answers[e.Item][q] = append(s.answers[e.Item][q], e.Text)
}

// earlierAnswer returns what an interrupted attempt was told when it came to this question.
func (s *scope) earlierAnswer(q question) (answer string, found bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.run.journal.read(func(h *history) {
		stage := h.stage(s.stage)
		if stage == nil {
			return
		}
		if answers := stage.answers[s.item][q]; s.answered[q] < len(answers) {
			answer = answers[s.answered[q]]
			// The log has only a part of an answer that held a secret.
			found = !strings.Contains(answer, "***")
		}
	})
	return answer, found
}

// countAnswer notes that q has had an answer, so that asking it again calls for another.
func (s *scope) countAnswer(q question) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.answered[q]++
}
