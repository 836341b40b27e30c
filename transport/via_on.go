package transport

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/via"
	"github.com/awf/awf/transport/internal/bootstrap"
)

// A machineOpener can connect to the machine that [Options.ViaOn] names. The workers that
// awf.Workers returns are one.
type machineOpener interface {
	OpenMachine(ctx context.Context, target string, opts Options) (via.Machine, error)
}

// viaOnRoute is a [viaRoute] whose commands run on another machine.
type viaOnRoute struct {
	*viaRoute
	name    string
	machine via.Machine
	release func()
}

func openViaOnRoute(ctx context.Context, target Target, workers Workers, opts Options) (route, error) {
	if opts.Via == "" {
		return nil, hint.With(errors.New("--via-on names a machine, but there is no --via command to run on it"),
			"add one, as in --via 'docker exec -i %%h'; for a jump host, use -J")
	}
	opener, ok := workers.(machineOpener)
	if !ok {
		return nil, hint.With(errors.New("these workers cannot reach the machine that ViaOn names"),
			"use awf.Open, or the workers that awf.Workers returns for the same options")
	}
	inner, err := newViaRoute(target, Options{Via: opts.Via, SSHOptions: opts.SSHOptions})
	if err != nil {
		return nil, err
	}

	name := strings.NewReplacer("%%", "%", "%h", target.Host, "%r", target.User).Replace(opts.ViaOn)
	opts = opts.forMachine()
	open := func() (via.Machine, error) { return opener.OpenMachine(ctx, name, opts) }
	machines := new(machinePool)
	if opts.Pool != nil {
		machines = &opts.Pool.machines
	} else {
		defer machines.close()
	}
	machine, release, err := machines.acquire(ctx, opts.machineKey(name), open)
	if err != nil {
		return nil, err
	}
	return &viaOnRoute{viaRoute: inner, name: name, machine: machine, release: release}, nil
}

// forMachine returns the options for the machine that ViaOn names: all those of o, except the ones
// about the command and the worker that it starts.
func (o Options) forMachine() Options {
	o.Via = ""
	o.ViaOn = ""
	o.RemoteDir = ""
	o.WorkerPath = ""
	o.workerArgs = nil
	o.redial = nil
	return o
}

// machineKey returns a text that is the same for options that lead to the same login.
func (o Options) machineKey(name string) string {
	return fmt.Sprintf("%q %q %q %d %q %q %q %t %q",
		name, o.ConfigFile, o.Identities, o.Port, o.Jump, o.SSHOptions, o.SSH, o.Sudo, o.SudoUser)
}

func (r *viaOnRoute) start(ctx context.Context, cmd bootstrap.Command) (command, error) {
	p, err := r.machine.Start(ctx, slices.Concat(r.prefix, cmd.Argv))
	switch {
	case err == nil:
		return viaCommand{command: p, program: r.prefix[0]}, nil
	case ctx.Err() != nil || r.machine.Lost():
		return nil, fmt.Errorf("%s: %w", r.name, err)
	}
	// The error is not wrapped, since its kind would be taken for that of the user's own command.
	return nil, hint.With(fmt.Errorf("%s: %v", r.name, err),
		"the --via command runs on %s, without a login shell; if it is not in the PATH there, give its full path",
		r.name)
}

func (r *viaOnRoute) detachedArgv([]string) []string { return nil }
func (r *viaOnRoute) close()                         { r.release() }

// LinkDown reports whether the link to the machine of [Options.ViaOn] is being resumed, so that
// the worker's silence means nothing. It is false for every other connection.
func (c *Conn) LinkDown() bool {
	r, ok := c.route.(*viaOnRoute)
	return ok && r.machine.LinkDown()
}

// machinePool lets routes share their connections to the machines of [Options.ViaOn], so that a
// hundred jobs cost one login. A connection lasts while a route uses it. The one that was used last
// stays open too, for jobs that follow one another. The zero value is ready.
type machinePool struct {
	mu     sync.Mutex
	byKey  map[string]*sharedMachine
	recent *sharedMachine // counts as a user
	closed bool
}

type sharedMachine struct {
	key   string
	users int

	opened    chan struct{} // closed once the fields below are set
	machine   via.Machine
	err       error
	cancelled bool // whether the route that was logging in gave up
}

// acquire returns the machine that has key, and a function to call when done with it. It calls open
// unless another route has done so. Routes that wait for one login also share its failure.
func (p *machinePool) acquire(
	ctx context.Context, key string, open func() (via.Machine, error),
) (machine via.Machine, release func(), err error) {
	for {
		shared, first := p.join(key)
		if first {
			shared.machine, shared.err = open()
			shared.cancelled = ctx.Err() != nil
			close(shared.opened)
		}
		select {
		case <-shared.opened:
		case <-ctx.Done():
			p.leave(shared)
			return nil, nil, context.Cause(ctx)
		}
		if shared.err == nil {
			p.keep(shared)
			return shared.machine, sync.OnceFunc(func() { p.leave(shared) }), nil
		}
		p.leave(shared)
		if first || !shared.cancelled {
			return nil, nil, shared.err
		}
	}
}

// join adds a user to the entry for key. It reports whether the entry is new, and so has to be opened.
func (p *machinePool) join(key string) (shared *sharedMachine, first bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	shared = p.byKey[key]
	first = shared == nil || shared.unusable()
	if first {
		shared = &sharedMachine{key: key, opened: make(chan struct{})}
		if p.byKey == nil {
			p.byKey = map[string]*sharedMachine{}
		}
		p.byKey[key] = shared
	}
	shared.users++
	return shared, first
}

func (s *sharedMachine) unusable() bool {
	select {
	case <-s.opened:
		return s.err != nil || s.machine.Lost()
	default:
		return false
	}
}

// keep makes shared the machine that stays open without a route.
func (p *machinePool) keep(shared *sharedMachine) {
	p.mu.Lock()
	previous := p.recent
	if !p.closed {
		p.recent = shared
		shared.users++
	}
	p.mu.Unlock()
	p.leave(previous)
}

// leave removes a user from shared, which may be nil, and closes the machine after its last.
func (p *machinePool) leave(shared *sharedMachine) {
	if shared == nil {
		return
	}
	p.mu.Lock()
	shared.users--
	last := shared.users == 0
	if last && p.byKey[shared.key] == shared {
		delete(p.byKey, shared.key)
	}
	p.mu.Unlock()
	if last && shared.machine != nil {
		shared.machine.Close()
	}
}

// close lets every connection end with its last route.
func (p *machinePool) close() {
	p.mu.Lock()
	recent := p.recent
	p.recent = nil
	p.closed = true
	p.mu.Unlock()
	p.leave(recent)
}
