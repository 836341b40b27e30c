package mcpserver

import (
	"context"
	"errors"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/resume"
)

// cutOff is a machine whose answer to a command comes only after an outage.
type cutOff struct {
	*distant
	answer  chan envs.Task
	failure chan error
}

func (c *cutOff) Scope(string) envs.ExecutionEnv { return c }

func (c *cutOff) StartTask(ctx context.Context, _ envs.TaskSpec) (envs.Task, error) {
	c.monitor.Set(resume.Status{Down: true})
	select {
	case task := <-c.answer:
		return task, nil
	case err := <-c.failure:
		return envs.Task{}, err
	case <-ctx.Done():
	}
	if status, _ := c.monitor.Status(); status.Down {
		return envs.Task{}, ctx.Err()
	}
	return envs.Task{ID: "b_00000000", State: envs.TaskRunning}, nil
}

func (c *cutOff) DiscardTask(context.Context, string, envs.DiscardTaskOptions) error {
	c.stopped++
	return nil
}

// callThroughOutage makes a call that the client cancels after patience, and then ends the outage.
func callThroughOutage(t *testing.T, patience time.Duration) (*server, *cutOff) {
	machine := &cutOff{distant: newDistant(), answer: make(chan envs.Task), failure: make(chan error)}
	open := func(context.Context, string) (envs.ExecutionEnv, error) { return machine, nil }
	s := &server{hosts: []*host{newHost("far", Options{Open: open})}}
	t.Cleanup(s.disconnect)

	client, giveUp := context.WithTimeout(t.Context(), patience)
	defer giveUp()
	ctx, end := beginCall(client)
	defer end(nil)
	env, err := s.connect(ctx, "")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := s.bash(ctx, env, bashInput{script: script{Command: "make"}}); err == nil {
		t.Fatal("the call succeeded")
	}
	time.Sleep(time.Hour)
	machine.monitor.Set(resume.Status{})
	synctest.Wait()
	return s, machine
}

func TestCommandThatEndsInAnOutageIsReportedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, machine := callThroughOutage(t, time.Minute)
		output := "first\n" + strings.Repeat("more\n", 100) + "no rule\n"
		machine.answer <- envs.Task{
			State: envs.TaskDone, Outcome: envs.TaskFailed, Exit: envs.Exit{Code: 2}, Tail: output,
		}
		synctest.Wait()
		told := append(s.notifications(t.Context(), 4), s.notifications(t.Context(), 4)...)
		want := regexp.MustCompile(`(?s)\(make\) on far has ended: exit code 2.* id=(\w+)]\n.*no rule$`)
		if len(told) != 1 || !want.MatchString(told[0]) {
			t.Fatalf("later results say %q", told)
		}

		in := outputInput{taskRef: taskRef{ID: want.FindStringSubmatch(told[0])[1]}}
		result, err := s.taskOutput(t.Context(), machine, in)
		if err != nil || result.(*mcp.TextContent).Text != output+"[exit code 2]" {
			t.Errorf("its whole result is %v, %v", result, err)
		}
	})
}

func TestCommandThatCannotStartInAnOutageIsReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, machine := callThroughOutage(t, time.Minute)
		machine.failure <- errors.New("cannot enter src")
		synctest.Wait()
		told := s.notifications(t.Context(), 4)
		if len(told) != 1 || !strings.HasSuffix(told[0], "(make) on far has no result]\ncannot enter src") {
			t.Errorf("later results say %q", told)
		}
	})
}

func TestCommandThatIsCancelledInAnOutageIsDiscarded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		if _, machine := callThroughOutage(t, time.Second); machine.stopped != 1 {
			t.Errorf("it was discarded %d times", machine.stopped)
		}
	})
}
