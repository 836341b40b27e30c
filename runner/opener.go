// Package runner holds the ready parts with which a Go program runs a workflow as awf run does.
// An [Opener] connects the engine to machines, and [Holder] lets the awf command reach the run.
package runner

import (
	"cmp"
	"context"
	"errors"

	"github.com/awf/awf"
	"github.com/awf/awf/engine"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/resume"
)

// An Opener connects to the machines that a workflow names. The zero value connects as ssh would.
type Opener struct {
	// Options applies to every connection. Set its Resume to let the run outlast a lost link.
	Options awf.Options
	// Connect, unless nil, is called in the place of [awf.Open], with the options for one destination.
	Connect func(ctx context.Context, target string, opts awf.Options) (envs.ExecutionEnv, error)
}

// Open is a value for [engine.Options.Open]. A destination that asks for sudo, or has a Via, replaces
// what the options say of that. Both are refused for "local".
func (o Opener) Open(ctx context.Context, to engine.Destination) (envs.ExecutionEnv, error) {
	if to.Target == "local" && (to.Sudo || to.SudoUser != "" || to.Via != "" || to.ViaOn != "") {
		err := errors.New("local takes neither sudo nor via")
		return nil, hint.With(err, `to be root here, use wf.open("root", via="sudo -n -H")`)
	}
	options := o.Options
	if to.Sudo || to.SudoUser != "" {
		options.Transport.Sudo = to.Sudo
		options.Transport.SudoUser = to.SudoUser
	}
	options.Transport.Via = cmp.Or(to.Via, options.Transport.Via)
	options.Transport.ViaOn = cmp.Or(to.ViaOn, options.Transport.ViaOn)

	connect := o.Connect
	if connect == nil {
		connect = awf.Open
	}
	env, err := connect(ctx, to.Target, options)
	if err != nil {
		return nil, err
	}
	resume.MonitorOf(env).Mute() // The engine reports outages itself, in the run's log.
	return env, nil
}
