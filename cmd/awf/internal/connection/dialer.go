// Package connection turns a command line into connections. It declares the flags that
// commands share, checks targets, and decides between a held connection and a new login.
package connection

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/awf/awf"
	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/connflags"
	"github.com/awf/awf/cmd/awf/internal/held"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/resume"
	"github.com/awf/awf/internal/targets"
	"github.com/awf/awf/internal/text"
	"github.com/awf/awf/transport"
)

// A Dialer opens targets as a command's connection flags ask.
type Dialer struct {
	// Options is what the flags say. [Dialer.Resolve] adds the environment's variables.
	Options transport.Options
	// holders finds and starts the processes that hold connections.
	holders held.Broker
	// NoWait is as in [held.Request], for a caller that sets its own limit on each wait.
	NoWait bool

	verbose bool
	single  bool // whether --single-connection was given
	resume  resumePolicy
	named   map[string]targets.Host // a list's hosts, by name

	pool        transport.Pool // the logins to jump hosts, which all targets share
	poolCleanup sync.Once
}

// ConfigFile returns the SSH configuration that --ssh-config or else AWF_SSH_CONFIG names, or "".
func (d *Dialer) ConfigFile() string {
	return cmp.Or(d.Options.ConfigFile, os.Getenv("AWF_SSH_CONFIG"))
}

// Resolve returns the options that the flags and the environment ask for. The first call
// that it is given owns the shared logins to jump hosts, and closes them when it ends.
func (d *Dialer) Resolve(call *cli.Call) awf.Options {
	options := d.Options
	options.ConfigFile = d.ConfigFile()
	options.Notices = call.Stderr
	options.Pool = &d.pool
	d.poolCleanup.Do(func() {
		call.Cleanup(func() { d.pool.Close() })
		call.Cleanup(d.holders.Close)
	})
	if d.verbose {
		options.Log = slog.New(slog.NewTextHandler(call.Stderr, &slog.HandlerOptions{Level: slog.LevelDebug}))
	}
	return awf.Options{Transport: options, SingleConnection: d.single}
}

// Open connects to target. The caller closes the environment.
func (d *Dialer) Open(ctx context.Context, call *cli.Call, target string) (envs.ExecutionEnv, error) {
	isWrapped := d.Options.Sudo || d.Options.SudoUser != "" || d.Options.Via != "" || d.Options.ViaOn != ""
	if d.Target(target) == "local" && isWrapped {
		err := errors.New("local: --sudo and --via apply only to a host")
		return nil, hint.With(err, "give it another name, or run awf itself under sudo")
	}
	return d.OpenWith(ctx, target, d.Resolve(call))
}

// OpenWith is like [Dialer.Open], with options that the caller has adjusted. It goes
// through a held connection if there is one, or if AWF_PERSIST asks for one.
func (d *Dialer) OpenWith(ctx context.Context, target string, opts awf.Options) (envs.ExecutionEnv, error) {
	name := target
	target = d.Target(name)
	idle, err := persistence()
	if err != nil {
		return nil, err
	}

	ctx, err = d.resume.apply(ctx, &opts)
	if err != nil {
		return nil, err
	}

	// A holder outlives this command, so the command's own --resume is not for it.
	holderResume, _ := resumePolicy{}.choice() // Unless the flag overrides it, apply has checked AWF_RESUME.
	request := held.Request{
		Target:       target,
		Options:      opts.Transport,
		Idle:         idle,
		HolderResume: holderResume,
		Resume:       opts.Resume,
		NoWait:       d.NoWait,
	}
	if !opts.SingleConnection {
		quiet := awf.Options{Transport: connflags.Quietly(opts.Transport), SingleConnection: true, Resume: opts.Resume}
		wait := resume.WorkerWait(ctx, opts.Resume)
		request.Another = func(ctx context.Context) (envs.ExecutionEnv, error) {
			return awf.Open(resume.WithWorkerWait(ctx, wait), target, quiet)
		}
	}

	// Only finding a holder is quick enough, and harmless enough, to do before signals are caught.
	if idle > 0 {
		cli.AwaitSignals(ctx)
	}
	env, err := d.holders.Open(ctx, request)
	cli.AwaitSignals(ctx)
	if err == held.ErrNotHeld {
		opts.OpenViaOn = d.OpenWith // That machine's connection may be held.
		env, err = awf.Open(ctx, target, opts)
	}
	if err != nil && ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return env, d.withLoginAdvice(name, err)
}

// IsHeld reports whether [Dialer.Open] would find a live held connection to target.
func (d *Dialer) IsHeld(ctx context.Context, call *cli.Call, target string) bool {
	return held.IsLive(ctx, d.Target(target), d.Resolve(call).Transport)
}

// persistence returns how long AWF_PERSIST wants connections held, or zero.
func persistence() (time.Duration, error) {
	idle, err := text.ParseDuration(cmp.Or(os.Getenv("AWF_PERSIST"), "0"))
	if err != nil {
		return 0, hint.With(fmt.Errorf("AWF_PERSIST: %w", err), "set it to a time such as 10m, or unset it")
	}
	return idle, nil
}

// Hold makes sure that the connection to a remote target is held, for idle from now on.
func (d *Dialer) Hold(ctx context.Context, call *cli.Call, target string, idle time.Duration) (held.Status, error) {
	limit, err := d.resume.choice()
	if err != nil {
		return held.Status{}, err
	}
	target = d.Target(target)
	request := held.Request{Target: target, Options: d.Resolve(call).Transport, Idle: idle, HolderResume: limit}
	return d.holders.Hold(ctx, request)
}
