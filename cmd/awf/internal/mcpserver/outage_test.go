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

// distant is a machine whose tasks start, and are never heard of again.
type distant struct {
	envs.ExecutionEnv
	monitor          *resume.Monitor
	started, stopped int
	closed           chan struct{}
}

func (d *distant) LinkMonitor() *resume.Monitor   { return d.monitor }
func (d *distant) Scope(string) envs.ExecutionEnv { return d }
func (d *distant) Done() <-chan struct{}          { return nil }
func (d *distant) Err() error                     { return nil }

func (d *distant) Close() error {
	close(d.closed)
	return nil
}

func (d *distant) StartTask(context.Context, envs.TaskSpec) (envs.Task, error) {
	d.started++
	<-d.closed
	return envs.Task{}, envs.ErrConnectionLost
}

func (d *distant) StopTask(context.Context, string) (envs.Task, error) {
	d.stopped++
	return envs.Task{}, nil
}

func newDistant() *distant {
	return &distant{monitor: resume.NewMonitor(), closed: make(chan struct{})}
}

func TestLongOutageIsExplainedWithinAMinute(t *testing.T) {
	for _, c := range []struct {
		begins  time.Duration
		started int
		want    string
	}{
		{0, 0, "safe to repeat"},
		{time.Second, 1, "may still take effect"},
		{47 * time.Second, 1, "may still take effect"},
	} {
		synctest.Test(t, func(t *testing.T) {
			machine := newDistant()
			open := func(context.Context, string) (envs.ExecutionEnv, error) { return machine, nil }
			s := &server{hosts: []*host{newHost("far", Options{Open: open})}}
			defer s.disconnect()
			time.AfterFunc(c.begins, func() { machine.monitor.Set(resume.Status{Down: true}) })
			synctest.Wait()

			client, giveUp := context.WithTimeout(t.Context(), time.Minute)
			defer giveUp()
			ctx, end := beginCall(client)
			defer end(nil)
			env, err := s.connect(ctx, "")
			if err == nil {
				_, err = s.bash(ctx, env, bashInput{script: script{Command: "make"}})
			}
			outage := outageOf(ctx, err)
			if outage == nil || !strings.Contains(outage.explain(destroys), c.want) {
				t.Errorf("an outage from %v on: %v, %+v", c.begins, err, outage)
			}
			synctest.Wait() // The counts are written by the goroutine that still waits for the host.
			if machine.started != c.started || machine.stopped != 0 {
				t.Errorf("from %v on: %d tasks started, %d stopped", c.begins, machine.started, machine.stopped)
			}
		})
	}
}
