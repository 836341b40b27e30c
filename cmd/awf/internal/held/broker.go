package held

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/awf/awf/cmd/awf/internal/connflags"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/remote"
	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/transport"
)

// Broker finds and starts holders for one command. Logins that overlap go to one
// holder, where they share jump hosts and passphrases. The zero value is ready.
type Broker struct {
	mu     sync.Mutex
	launch *launch // nil while no login is under way
}

// Request asks for a connection.
type Request struct {
	Target  string
	Options transport.Options
	// Idle, unless zero, has a new connection held until it has been unused for so long.
	Idle time.Duration
	// Another is as in [remote.Options]. It is used only if the holder's login was unattended.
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
	err = b.provide(ctx, target, r, func(s slot) error {
		conn, status, err := s.dial(ctx, hello{Purpose: toUse})
		if err != nil {
			return err
		}
		opts := remote.Options{ID: "ssh:" + target.Name(), Dir: target.Dir}
		if status.Unattended {
			opts.Another = r.Another
		}
		env, err = remote.New(ctx, conn, opts)
		return err
	})
	return env, err
}

// Hold makes sure that a remote target's connection is held, for r.Idle from now on.
func (b *Broker) Hold(ctx context.Context, r Request) (status Status, err error) {
	target, err := transport.ParseTarget(r.Target)
	if err != nil {
		return status, err
	}
	err = b.provide(ctx, target, r, func(s slot) error {
		conn, current, err := s.dial(ctx, hello{Purpose: toUse, Idle: r.Idle})
		status = current
		if err != nil {
			return err
		}
		return conn.Close()
	})
	return status, err
}

// IsLive reports whether a connection to target is held now, so that opening it takes no login.
func IsLive(ctx context.Context, target string, opts transport.Options) bool {
	parsed, err := transport.ParseTarget(target)
	if err != nil {
		return false
	}
	s, err := slotOf(parsed.Name(), connflags.FlagsOf(opts))
	if err != nil {
		return false
	}
	conn, _, err := s.dial(ctx, hello{Purpose: toLook})
	if err != nil {
		return false
	}
	conn.Close()
	return true
}

// provide calls try until it works: at once, after waiting for any other command's
// login, and after a login of its own.
func (b *Broker) provide(ctx context.Context, target transport.Target, r Request, try func(slot) error) error {
	flags := connflags.FlagsOf(r.Options)
	s, err := slotOf(target.Name(), flags)
	if err != nil && r.Idle == 0 {
		return ErrNotHeld
	}
	if err != nil || try(s) == nil {
		return err
	}
	before, wanted := s.loadStatus()
	if wanted {
		r.Idle = max(r.Idle, before.Idle)
	}
	if !wanted && r.Idle == 0 {
		return ErrNotHeld
	}
	lock, err := s.lock(ctx)
	if err != nil {
		return cannotHold(target.Name(), err)
	}
	defer lock.Close()
	if now, _ := s.loadStatus(); !now.Since.Equal(before.Since) && try(s) == nil {
		return nil
	}
	req := holdRequest{
		Slot:     s,
		Target:   target.Name(),
		Spelling: r.Target,
		Flags:    flags,
		Idle:     r.Idle,
		Verbose:  r.Options.Log != nil,
	}
	if err := b.requestHold(ctx, req, r.Options.Notices); err != nil {
		return err
	}
	if err := try(s); err != nil {
		return fmt.Errorf("%s: the connection was lost as soon as it was made: %v", target.Name(), err)
	}
	return nil
}

func cannotHold(target string, err error) error {
	return hint.With(fmt.Errorf("%s: cannot hold the connection: %w", target, err),
		"set AWF_STATE_DIR to a directory that you can write to and that can hold sockets")
}
