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

// A route runs commands on a target, one after another.
type route interface {
	// start runs argv, whose words hold no newline. The context covers only the start.
	start(ctx context.Context, argv []string) (command, error)
	// subsystem starts an SSH subsystem, or fails with errors.ErrUnsupported.
	subsystem(ctx context.Context, name string) (command, error)
	// patience is how long a command may take to show a sign of life.
	patience() time.Duration
	// unattended reports whether the login is known to have needed nobody.
	unattended() bool
	// close ends the route and its commands, without waiting for the host.
	close()
}

// A command runs on a target. It must be closed; doing so before it has ended may
// end its route too.
type command = bootstrap.Process

// reach picks the route to a target, and logs in if that takes a login.
func reach(ctx context.Context, target Target, opts Options) (route, error) {
	if target.Local {
		return nil, errors.New("this machine needs no transport")
	}
	if err := cmp.Or(target.checkNames(), opts.check()); err != nil {
		return nil, err
	}
	dialtrace.Enter(ctx, dialtrace.Config)
	r, err := reachAsUser(ctx, target, opts)
	if err == nil && opts.Sudo {
		r = sudoRoute{r}
	}
	return r, err
}

func reachAsUser(ctx context.Context, target Target, opts Options) (route, error) {
	if opts.Via != "" {
		return newViaRoute(target, opts)
	}
	flags := opts.sshFlags(target)
	host, err := sshconfig.Resolve(ctx, target.User, target.Host, flags)
	if err != nil {
		return nil, err
	}
	if opts.SSH == ClientOpenSSH {
		return newOpenSSHRoute(target, host, flags)
	}
	fallback := opts.SSH == ClientAuto && hasOpenSSH()
	need := login.NeedsOpenSSH("a live ControlMaster")
	if !fallback || !hasLiveMaster(ctx, target, host, flags) {
		r, err := dialNative(ctx, host, opts, fallback)
		if !fallback || !errors.As(err, &need) {
			return r, err
		}
	}
	opts.Log.Debug("using the system's ssh", "for", string(need))
	return newOpenSSHRoute(target, host, flags)
}

func (o Options) check() error {
	switch {
	case o.SSH != ClientAuto && o.SSH != ClientNative && o.SSH != ClientOpenSSH:
		return hint.With(fmt.Errorf("unknown SSH client %q", o.SSH), "use %s or %s", ClientNative, ClientOpenSSH)
	case o.SSH != ClientAuto && o.Via != "":
		return hint.With(errors.New("an SSH client was chosen, but a command replaces SSH"), "leave out --ssh or --via")
	}
	return nil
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

// withDefaults fills in what the code below [Dial] may take for granted.
func (o Options) withDefaults(target Target) Options {
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler)).With("target", target.Name())
	if o.Notices == nil {
		o.Notices = io.Discard
	}
	return o
}
