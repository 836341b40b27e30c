//go:build unix

package main

import (
	"testing"
	"time"

	"github.com/awf/awf"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/resume"
	"github.com/awf/awf/internal/testkit/workerstest"
	"github.com/awf/awf/transport"
)

func TestClosingDuringAnOutageLeavesNothing(t *testing.T) {
	t.Parallel()
	r := directRoute(t)
	reach := transport.Options{ConfigFile: r.host.ConfigFile, WorkerPath: workerstest.Path()}
	env, err := awf.Open(t.Context(), r.target, awf.Options{Transport: reach, Resume: time.Hour})
	must(t, err)
	defer env.Close()
	_, err = env.Start(t.Context(), envs.Command{Script: "echo $$ >pid; exec sleep 600"}, envs.StartOptions{})
	must(t, err)
	command := r.number(t, "pid")

	r.edge.Stall()
	eventually(t, "the link is down", func() bool {
		status, _ := resume.MonitorOf(env).Status()
		return status.Down
	})
	env.Close()
	r.edge.Restore()
	awaitGone(t, command)
	r.awaitNothingLeft(t)
}
