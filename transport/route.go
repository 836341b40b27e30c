package transport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"time"

	"github.com/awf/awf/internal/dialtrace"
	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/transport/internal/bootstrap"
	"github.com/awf/awf/transport/internal/login"
	"github.com/awf/awf/transport/internal/sshconfig"
)

// A route is a way to run commands on a target, one after another: the native
// SSH client, the system's ssh or a --via command, any of them possibly under sudo.
type route interface {
	// start runs cmd. The context covers only the start.
	start(ctx context.Context, cmd bootstrap.Command) (command, error)
	// subsystem starts an SSH subsystem, or fails with errors.ErrUnsupported.
	subsystem(ctx context.Context, name string) (command, error)
	// waitLimit is how long a command may take to show a sign of life.
	waitLimit() time.Duration
	// unattended reports whether the login is known to have needed nobody.
	unattended() bool
	// detachedArgv returns a command line that runs argv on the target by a login of its
	// own, in which it asks nothing. It returns nil if there is none.
	detachedArgv(argv []string) []string
	// close ends the route and its commands, without waiting for the host.
	close()
}

// A command is a process on a target. The caller must close it. Closing a command
// that is still running may end its route too.
type command = bootstrap.Process

// openRoute picks the route to a target, and logs in if the route needs a login.
func openRoute(ctx context.Context, target Target, workers Workers, opts Options) (route, error) {
	if target.Local {
		return nil, errors.New("this machine needs no transport")
	}
	if err := target.checkNames(); err != nil {
		return nil, err
	}
	if err := opts.check(); err != nil {
		return nil, err
	}

	dialtrace.Enter(ctx, dialtrace.Config)
	if opts.ViaOn != "" {
		return openViaOnRoute(ctx, target, workers, opts) // Any sudo is on that machine.
	}
	r, err := openUserRoute(ctx, target, opts)
	if err != nil {
		return nil, err
	}
	if opts.Sudo || opts.SudoUser != "" {
		return newSudoRoute(r, target, opts), nil
	}
	return r, nil
}

// withRoute opens a route, calls use and closes the route. Errors start with the
// target's name.
func withRoute(
	ctx context.Context, target Target, workers Workers, opts Options, use func(route, Options) error,
) error {
	opts = opts.withDefaults(target)
	r, err := openRoute(ctx, target, workers, opts)
	if err != nil {
		return fmt.Errorf("%s: %w", target.Name(), err)
	}
	defer r.close()

	err = login.Retry(ctx, opts.Log, func() error {
		return retryWithPassword(r, func() error { return use(r, opts) })
	})
	if err != nil {
		return fmt.Errorf("%s: %w", target.Name(), err)
	}
	return nil
}

// openUserRoute returns a route that runs commands as the user who logs in.
func openUserRoute(ctx context.Context, target Target, opts Options) (route, error) {
	if opts.Via != "" {
		return openViaRoute(target, opts)
	}

	flags := opts.sshFlags(target)
	host, err := sshconfig.Resolve(ctx, target.User, target.Host, flags)
	if err != nil {
		return nil, err
	}
	useOpenSSH := func() (route, error) {
		dialtrace.LeaveOut(ctx, host.LeftOutByOpenSSH())
		return newOpenSSHRoute(target, host, flags, opts.unshared)
	}
	if opts.SSH == ClientOpenSSH {
		return useOpenSSH()
	}

	canFallBack := opts.SSH == ClientAuto && hasOpenSSH()
	fallBack := func(reason string) (route, error) {
		opts.Log.Debug("using the system's ssh", "for", reason)
		return useOpenSSH()
	}
	if canFallBack && !opts.unshared && hasLiveMaster(ctx, target, host, flags) {
		return fallBack("a live ControlMaster")
	}
	dialtrace.LeaveOut(ctx, host.LeftOutByNative())
	r, err := dialNative(ctx, target, host, opts, canFallBack)
	if need, ok := errors.AsType[login.NeedsOpenSSH](err); ok && canFallBack {
		return fallBack(string(need))
	}
	return r, err
}

func (o Options) check() error {
	switch {
	case o.SSH != ClientAuto && o.SSH != ClientNative && o.SSH != ClientOpenSSH:
		return hint.With(fmt.Errorf("unknown SSH client %q", o.SSH), "use %s or %s", ClientNative, ClientOpenSSH)
	case o.SSH != ClientAuto && o.Via != "" && o.ViaOn == "":
		return hint.With(errors.New("an SSH client was chosen, but a command replaces SSH"),
			"leave out --ssh or --via")
	}
	return checkSudoUser(o.SudoUser)
}

func (o Options) sshFlags(target Target) sshconfig.Flags {
	return sshconfig.Flags{
		ConfigFile: o.ConfigFile,
		Identities: o.Identities,
		Port:       cmp.Or(target.Port, o.Port),
		Jump:       o.Jump,
		Options:    o.SSHOptions,
	}
}

// withDefaults returns o with a Log, Notices and a sudoPassword that are never nil.
func (o Options) withDefaults(target Target) Options {
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler)).With("target", target.Name())
	if o.Notices == nil {
		o.Notices = io.Discard
	}
	if o.sudoPassword == nil {
		o.sudoPassword = o.Pool.sudoPassword()
	}
	return o
}
