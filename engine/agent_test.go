package engine

import (
	"context"
	"encoding/json"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/awf/awf/internal/wfaproto"
)

func TestTheFirstValidResultWins(t *testing.T) {
	runOnFakeClock(t, func(r *fakeRun) {
		agent := r.agent("a", nil, func(turn *fakeTurn) {
			turn.wantInPrompt("the task")
			turn.wfa(resultRequest(" "), "invalid-result")
			turn.wfa(resultRequest("first"), "")
			turn.wfa(resultRequest("second"), "closed-operation")
		})
		if outcome := r.wantOutcome(agent, 0, OutcomeAnswered, 0); string(outcome.Value) != `"first"` {
			t.Errorf("the value is %s", outcome.Value)
		}
	})
}

func TestOutcomes(t *testing.T) {
	for _, c := range []struct {
		name    string
		program func(*fakeTurn)
		kind    OutcomeKind
		turns   int
		took    time.Duration
	}{
		{name: "silent twice", kind: OutcomeUnanswered, turns: 2, program: func(turn *fakeTurn) {
			if !turn.first {
				turn.wantInPrompt(resultReminder)
			}
		}},
		{name: "crashes", kind: OutcomeFailed, turns: 1, program: func(turn *fakeTurn) {
			turn.exitCode = 1
		}},
		{name: "too late", kind: OutcomeTimedOut, turns: 1, took: time.Hour, program: func(turn *fakeTurn) {
			<-turn.ctx.Done()
			turn.wfa(resultRequest("late"), "expired-operation")
		}},
		{name: "lingers", kind: OutcomeAnswered, turns: 1, took: 2 * time.Minute, program: func(turn *fakeTurn) {
			turn.wfa(resultRequest("done"), "")
			<-turn.ctx.Done()
		}},
		{name: "waits", kind: OutcomeAnswered, turns: 2, took: 5 * time.Minute, program: func(turn *fakeTurn) {
			if turn.first {
				turn.wfa(wfaproto.Request{Command: wfaproto.Waiting, Reason: "CI", Timeout: "5m"}, "")
				return
			}
			turn.wantInPrompt("You were waiting for: CI")
			turn.wfa(resultRequest("done"), "")
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			runOnFakeClock(t, func(r *fakeRun) {
				outcome := r.wantOutcome(r.agent("a", nil, c.program), time.Hour, c.kind, c.took)
				if outcome.Usage.Turns != c.turns {
					t.Errorf("it took %d turns; want %d", outcome.Usage.Turns, c.turns)
				}
			})
		})
	}
}

func TestOperationsOfOneAgentQueue(t *testing.T) {
	runOnFakeClock(t, func(r *fakeRun) {
		agent := r.agent("a", nil, func(turn *fakeTurn) {
			time.Sleep(time.Minute)
			turn.wfa(resultRequest("done"), "")
		})
		var first sync.WaitGroup
		defer first.Wait()
		first.Go(func() { r.wantOutcome(agent, 0, OutcomeAnswered, time.Minute) })
		synctest.Wait()

		impatient, cancel := context.WithTimeout(r.t.Context(), 20*time.Second)
		defer cancel()
		outcome, err := agent.Run(impatient, "never started", OperationOptions{})
		if err != nil || outcome.Kind != OutcomeCancelled {
			t.Errorf("cancelled in the queue: %+v, %v", outcome, err)
		}
		r.wantOutcome(agent, 0, OutcomeAnswered, 40*time.Second+time.Minute)
	})
}

func TestARepeatedToolCallJoinsTheFirst(t *testing.T) {
	runOnFakeClock(t, func(r *fakeRun) {
		calls := 0
		echo, err := NewTool("echo", func(_ context.Context, input json.RawMessage) (json.RawMessage, error) {
			calls++
			time.Sleep(10 * time.Second)
			return input, nil
		}, ToolOptions{})
		r.must(err)

		agent := r.agent("a", map[string]*Tool{"echo": echo}, func(turn *fakeTurn) {
			var first sync.WaitGroup
			first.Go(func() { turn.wfa(request(wfaproto.Tool, "echo", "hi"), "") })
			time.Sleep(time.Second)
			turn.wfa(resultRequest("early"), "tool-running")
			turn.wfa(request(wfaproto.Tool, "echo", "other"), "tool-busy")
			output := turn.wfa(request(wfaproto.Tool, "echo", "hi"), "").Text
			first.Wait()
			turn.wfa(resultRequest(output), "")
		})
		if outcome := r.wantOutcome(agent, 0, OutcomeAnswered, 10*time.Second); string(outcome.Value) != `"hi"` {
			t.Errorf("the value is %s", outcome.Value)
		}
		if calls != 1 {
			t.Errorf("the handler ran %d times", calls)
		}
	})
}

func TestAToolCannotHangItsAgent(t *testing.T) {
	runOnFakeClock(t, func(r *fakeRun) {
		var agent *Agent
		deaf, deafErr := NewTool("sleeps", func(context.Context, json.RawMessage) (json.RawMessage, error) {
			time.Sleep(time.Hour)
			return nil, nil
		}, ToolOptions{})
		loop, loopErr := NewTool("recurses", func(ctx context.Context, _ json.RawMessage) (json.RawMessage, error) {
			_, err := agent.Run(ctx, "again", OperationOptions{})
			return nil, err
		}, ToolOptions{})
		r.must(deafErr, loopErr)

		agent = r.agent("a", map[string]*Tool{"deaf": deaf, "loop": loop}, func(turn *fakeTurn) {
			turn.wfa(request(wfaproto.Tool, "deaf", "x"), wfaproto.ToolFailed)
			turn.wfa(request(wfaproto.Tool, "loop", "x"), wfaproto.ToolFailed)
			turn.wfa(resultRequest("done"), "")
		})
		r.wantOutcome(agent, 0, OutcomeAnswered, 30*time.Second)
	})
}

func TestNothingActsOnAResultThatIsNotOnDisk(t *testing.T) {
	result, _ := runOnFakeClock(t, func(r *fakeRun) {
		agent := r.agent("a", nil, func(turn *fakeTurn) {
			// Holding syncMu stands for a slow disk, and closing the log makes the sync fail.
			r.journal.syncMu.Lock()
			var sending sync.WaitGroup
			sending.Go(func() { turn.wfa(resultRequest("done"), "internal-error") })
			// This would never return if the sync were made with the state locked.
			err := r.state.waitUntil(turn.ctx, func() bool { return r.state.operations[turn.callID].value != nil })
			if err != nil {
				t.Error(err)
			}
			r.journal.log.Close()
			r.journal.syncMu.Unlock()
			sending.Wait()
		})
		outcome, err := agent.Run(r.t.Context(), "the task", OperationOptions{})
		if err == nil || outcome.Kind != OutcomeFailed || outcome.Value != nil {
			t.Errorf("got %+v, %v", outcome, err)
		}
	})
	if result.Ending != Failed || !strings.Contains(result.Err.Error(), "cannot keep the run's record") {
		t.Errorf("the run was %s: %v", result.Ending, result.Err)
	}
}
