package engine

import (
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/awf/awf/internal/wfaproto"
)

// askOnce returns a program that asks a question, and gives its result when it is resumed.
func askOnce(to, wantInPrompt string) func(*fakeTurn) {
	return func(turn *fakeTurn) {
		if turn.first {
			turn.wfa(questionRequest(to, "why?"), "")
			return
		}
		turn.wantInPrompt(wantInPrompt)
		turn.wfa(resultRequest("done"), "")
	}
}

func wantQuestionEndings(t *testing.T, published []Event, want ...string) {
	t.Helper()
	var got []string
	for _, e := range published {
		if e.Type == EventQuestionEnded {
			got = append(got, e.Outcome)
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("the questions ended as %q; want %q", got, want)
	}
}

func TestAQuestionWakesAnIdleAgent(t *testing.T) {
	_, published := runOnFakeClock(t, func(r *fakeRun) {
		asker := r.agent("a", nil, askOnce("b", "because"))
		r.agent("b", nil, func(turn *fakeTurn) {
			turn.wantInPrompt("a asks, and waits for your reply")
			turn.wfa(resultRequest("none is wanted"), "no-result")
			turn.wfa(request(wfaproto.Send, "a", "the route goes one way"), "no-route")
			turn.wfa(request(wfaproto.Reply, "a", "because"), "")
		})
		r.must(r.Route("a", "b", RouteOptions{}))
		r.wantOutcome(asker, 0, OutcomeAnswered, 0)
	})
	wantQuestionEndings(t, published, "replied")
}

func TestAnIgnoredQuestionFailsAfterOneReminder(t *testing.T) {
	turns := 0
	_, published := runOnFakeClock(t, func(r *fakeRun) {
		asker := r.agent("a", nil, askOnce("b", "No reply will come from b: your question failed."))
		r.agent("b", nil, func(turn *fakeTurn) {
			turns++
			turn.wantInPrompt("You owe a a reply")
		})
		r.must(r.Route("a", "b", RouteOptions{}))
		r.wantOutcome(asker, 0, OutcomeAnswered, 0)
	})
	wantQuestionEndings(t, published, "failed")
	if turns != 2 {
		t.Errorf("the recipient had %d turns; want 2", turns)
	}
}

func TestTimeWithAParticipantDoesNotCount(t *testing.T) {
	_, published := runOnFakeClock(t, func(r *fakeRun) {
		agent := r.agent("a", nil, func(turn *fakeTurn) {
			if turn.first {
				turn.wfa(questionRequest("me", "why?"), "")
				return
			}
			turn.wantInPrompt("your question timed-out")
			<-turn.ctx.Done()
		})
		r.must(r.Participant("me"), r.Route("a", "me", RouteOptions{Timeout: time.Hour}))
		r.wantOutcome(agent, time.Minute, OutcomeTimedOut, time.Hour+time.Minute)
	})
	wantQuestionEndings(t, published, "timed-out")
}

func TestAWokenAgentCannotBlockTheWorkflow(t *testing.T) {
	_, published := runOnFakeClock(t, func(r *fakeRun) {
		woken := true
		agent := r.agent("a", nil, func(turn *fakeTurn) {
			if woken {
				woken = false
				turn.wfa(questionRequest("me", "nobody answers this"), "")
				return
			}
			turn.wfa(resultRequest("done"), "")
		})
		r.must(r.Participant("me"), r.Route("a", "me", RouteOptions{Both: true}))
		_, err := r.port.Send(Message{To: "a", Text: "hello"})
		r.must(err)
		synctest.Wait()
		r.wantOutcome(agent, 0, OutcomeAnswered, 15*time.Minute)
	})
	wantQuestionEndings(t, published, "released")
}

func TestAFailedAgentTakesNoMessagesUntilItsNextOperation(t *testing.T) {
	runOnFakeClock(t, func(r *fakeRun) {
		exitCode := 1
		agent := r.agent("a", nil, func(turn *fakeTurn) { turn.exitCode = exitCode })
		r.must(r.Participant("me"), r.Route("me", "a", RouteOptions{}))

		r.wantOutcome(agent, 0, OutcomeFailed, 0)
		_, err := r.port.Send(Message{To: "a", Text: "hello"})
		if refusal, ok := errors.AsType[*Refusal](err); !ok || refusal.Code != "stopped" {
			t.Errorf("writing to a failed agent: %v", err)
		}

		exitCode = 0
		r.wantOutcome(agent, 0, OutcomeUnanswered, 0)
		_, err = r.port.Send(Message{To: "a", Text: "hello"})
		r.must(err)
	})
}

func TestTheWorkflowAsksAParticipant(t *testing.T) {
	_, published := runOnFakeClock(t, func(r *fakeRun) {
		r.must(r.Participant("me"))
		time.AfterFunc(time.Minute, func() {
			if _, err := r.port.Reply(Message{To: "workflow", Text: "yes"}, "test"); err != nil {
				t.Error(err)
			}
		})
		if answer, ok, err := r.Ask(r.t.Context(), "me", "Ship it?", time.Hour); answer != "yes" || !ok || err != nil {
			t.Errorf("with a reply: %q, %v, %v", answer, ok, err)
		}
		if answer, ok, err := r.Ask(r.t.Context(), "me", "Again?", time.Hour); ok || err != nil {
			t.Errorf("without a reply: %q, %v, %v", answer, ok, err)
		}
	})
	wantQuestionEndings(t, published, "replied", "timed-out")
}

func TestReceiveFindsAnEventWithOrWithoutANudge(t *testing.T) {
	const emitAfter = 100 * time.Millisecond
	for nudge, want := range map[bool]time.Duration{true: emitAfter, false: time.Second} {
		runOnFakeClock(t, func(r *fakeRun) {
			time.AfterFunc(emitAfter, func() {
				if _, _, err := r.port.Record().Emit("go", []byte("7"), ""); err != nil {
					t.Error(err)
				}
				if nudge {
					r.port.Nudge()
				}
			})
			start := time.Now()
			value, err := r.Receive(r.t.Context(), "go", time.Hour)
			if string(value) != "7" || err != nil || time.Since(start) != want {
				t.Errorf("got %s, %v after %v; want 7 after %v", value, err, time.Since(start), want)
			}
		})
	}
}
