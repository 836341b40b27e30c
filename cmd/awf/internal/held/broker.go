package held

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/awf/awf/cmd/awf/internal/connflags"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/transport"
)

// Broker finds and starts holders for one command. Logins that overlap go to one
// holder, where they share jump hosts and passphrases. The zero value is ready.
type Broker struct {
	mu     sync.Mutex
	launch *launch // nil while no holder takes requests
}

// Request asks for a connection.
type Request struct {
	Target  string
	Options transport.Options
	// Idle, unless zero, has a new connection held until it has been unused for so long.
	Idle time.Duration
	// HolderResume, unless nil, is how long the link of a new connection may stay lost.
	// Otherwise that is as for the connection that it replaces, or else for ever.
	HolderResume *time.Duration
	// Resume is how long this client bears an outage. Zero stands for 45 seconds.
	Resume time.Duration
	// NoWait has [Broker.Open] return during an outage, instead of waiting for its end.
	NoWait bool
	// Another is as in remote.Options. It is used only if the holder's login was unattended.
	Another func(context.Context) (envs.ExecutionEnv, error)
}

// Open returns an environment on a held connection, replacing one that has died. If
// there was none and r.Idle is zero, the error is [ErrNotHeld].
func (b *Broker) Open(ctx context.Context, r Request) (envs.ExecutionEnv, error) {
	target, err := transport.ParseTarget(r.Target)
	if err != nil || target.Local {
		return nil, ErrNotHeld
	}
	var env envs.ExecutionEnv
	err = b.provide(ctx, target, r, func(s slot) (err error) {
		env, _, err = b.use(ctx, s, target, r, hello{Purpose: toUse, Resumes: r.Resume > 0})
		return err
	})
	return env, err
}

// Hold makes sure that a remote target's connection is held, for r.Idle from now on. It
// replaces one that this build cannot use, or whose limit is not r.HolderResume.
func (b *Broker) Hold(ctx context.Context, r Request) (status Status, err error) {
	target, err := transport.ParseTarget(r.Target)
	if err != nil {
		return status, err
	}
	err = b.provide(ctx, target, r, func(s slot) error {
		if present, live := s.look(ctx); live && !present.resumesFor(r.HolderResume) {
			return errors.New("it has another limit on outages")
		}
		env, current, err := b.use(ctx, s, target, r, hello{Purpose: toUse, Idle: r.Idle})
		if err != nil {
			return err
		}
		status = current
		status.Down = false // The status is from before the wait for the link, which has ended.
		return env.Close()
	})
	return status, err
}

// resumesFor reports whether the connection's limit on outages is wanted. Nil wants any.
func (s Status) resumesFor(wanted *time.Duration) bool {
	return wanted == nil || s.Resume != nil && *s.Resume == *wanted
}

// IsLive reports whether a connection to target is held and has its link, so that opening
// it takes neither a login nor a wait.
func IsLive(ctx context.Context, target string, opts transport.Options) bool {
	parsed, err := transport.ParseTarget(target)
	if err != nil {
		return false
	}
	s, err := slotOf(parsed.Name(), connflags.FlagsOf(opts))
	if err != nil {
		return false
	}
	status, live := s.look(ctx)
	return live && !status.Down
}

// provide calls try until it works: at once, after waiting for any other command's
// login, and after a login of its own. A [finalError] ends that early.
func (b *Broker) provide(ctx context.Context, target transport.Target, r Request, try func(slot) error) error {
	flags := connflags.FlagsOf(r.Options)
	s, err := slotOf(target.Name(), flags)
	if err != nil && r.Idle == 0 {
		return ErrNotHeld
	}
	if err != nil {
		return err
	}
	if err := try(s); isSettled(err) {
		return err
	}
	before, wanted := s.loadStatus()
	if wanted {
		r.Idle = max(r.Idle, before.Idle)
		r.HolderResume = cmp.Or(r.HolderResume, before.Resume)
	}
	if !wanted && r.Idle == 0 {
		return ErrNotHeld
	}
	lock, err := s.lock(ctx)
	if err != nil {
		return cannotHold(target.Name(), err)
	}
	defer lock.Close()
	if now, _ := s.loadStatus(); !now.Since.Equal(before.Since) {
		if err := try(s); isSettled(err) {
			return err
		}
	}
	req := holdRequest{
		Slot:     s,
		Target:   target.Name(),
		Spelling: r.Target,
		Flags:    flags,
		Idle:     r.Idle,
		Resume:   r.HolderResume,
		Verbose:  r.Options.Log != nil,
	}
	if err := b.requestHold(ctx, req, r.Options.Notices); err != nil {
		return err
	}
	err = try(s)
	if isSettled(err) {
		return err
	}
	return fmt.Errorf("%s: the connection was lost as soon as it was made: %v", target.Name(), err)
}

// isSettled reports whether err, the outcome of using a holder, is no reason to replace it.
func isSettled(err error) bool {
	_, final := errors.AsType[finalError](err)
	return err == nil || final
}

func cannotHold(target string, err error) error {
	return hint.With(fmt.Errorf("%s: cannot hold the connection: %w", target, err),
		"set AWF_STATE_DIR to a directory that you can write to and that can hold sockets")
}
