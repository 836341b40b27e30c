package connection

import (
	"context"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/fleet"
	"github.com/awf/awf/cmd/awf/internal/foreground"
	"github.com/awf/awf/cmd/awf/internal/taskview"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/redial"
)

// TaskHost connects to a target, and again whenever a command on its tasks needs to.
func (c *Dialer) TaskHost(ctx context.Context, call *cli.Call, target string) (*taskview.Host, error) {
	open := func(ctx context.Context) (envs.ExecutionEnv, error) { return c.Open(ctx, call, target) }
	link := redial.New(open, redial.Options{Lost: envs.ErrConnectionLost, Name: target, Notices: cli.Lines(call.Stderr)})
	_, err := link.Conn(ctx)
	if call.Cleanup(link.Close); err != nil {
		return nil, foreground.Unreachable(err)
	}
	return &taskview.Host{Call: call, Target: target, Link: link}, nil
}

// OnTaskHost connects for an action that is not about one task.
func (c *Dialer) OnTaskHost(action func(context.Context, *taskview.Host, envs.Tasks) error) fleet.Action {
	return func(ctx context.Context, call *cli.Call, target string) error {
		host, err := c.TaskHost(ctx, call, target)
		if err != nil {
			return err
		}
		return host.Once(ctx, func(env envs.ExecutionEnv) error { return action(ctx, host, env) })
	}
}
