package mcpserver

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/resume"
)

// cutOff is a machine whose answer to a command comes only after an outage.
type cutOff struct {
	*distant
	answer chan envs.Task
}

func (c *cutOff) Scope(string) envs.ExecutionEnv { return c }

func (c *cutOff) StartTask(ctx context.Context, _ envs.TaskSpec) (envs.Task, error) {
	c.monitor.Set(resume.Status{Down: true})
	select {
	case task := <-c.answer:
		return task, nil
	case <-ctx.Done():
	}
	if status, _ := c.monitor.Status(); status.Down {
		return envs.Task{}, ctx.Err()
	}
	return envs.Task{State: envs.TaskRunning}, nil
}

// callThroughOutage makes a call that the client cancels after patience, and then ends the outage.
func callThroughOutage(t *testing.T, patience time.Duration) (*server, *cutOff) {
	machine := &cutOff{distant: newDistant(), answer: make(chan envs.Task)}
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
		machine.answer <- envs.Task{
			Label: "make", State: envs.TaskDone, Outcome: envs.TaskFailed, Exit: envs.Exit{Code: 2}, Tail: "no rule\n",
		}
		synctest.Wait()
		told := append(s.notifications(t.Context(), 4), s.notifications(t.Context(), 4)...)
		if len(told) != 1 || !strings.HasSuffix(told[0], "(make) on far has ended: exit code 2]\nno rule") {
			t.Errorf("later results say %q", told)
		}
	})
}

func TestCommandThatIsCancelledInAnOutageIsStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		if _, machine := callThroughOutage(t, time.Second); machine.stopped != 1 {
			t.Errorf("it was stopped %d times", machine.stopped)
		}
	})
}
