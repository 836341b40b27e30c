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

// TaskHost connects to a target for work on its tasks. The host reconnects when the
// connection is lost, and is closed when call ends.
func (d *Dialer) TaskHost(ctx context.Context, call *cli.Call, target string) (*taskview.Host, error) {
	open := func(ctx context.Context) (envs.ExecutionEnv, error) { return d.Open(ctx, call, target) }
	options := redial.Options{Lost: envs.ErrConnectionLost, Name: target, Notices: cli.Lines(call.Stderr)}
	link := redial.New(open, options)
	_, err := link.Conn(ctx)
	call.Cleanup(link.Close)
	if err != nil {
		return nil, foreground.Unreachable(err)
	}
	return &taskview.Host{Call: call, Target: target, Address: d.Target(target), Link: link}, nil
}

// OnTaskHost returns an action that connects to its target and runs action once, with
// no retry after a lost connection.
func (d *Dialer) OnTaskHost(action func(context.Context, *taskview.Host, envs.Tasks) error) fleet.Action {
	return func(ctx context.Context, call *cli.Call, target string) error {
		host, err := d.TaskHost(ctx, call, target)
		if err != nil {
			return err
		}
		return host.Once(ctx, func(env envs.ExecutionEnv) error { return action(ctx, host, env) })
	}
}
