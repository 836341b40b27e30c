package engine

import (
	"context"
	"fmt"
	"strings"

	"github.com/awf/awf/engine/internal/secrets"
	"github.com/awf/awf/envs"
)

// Env is one of a run's environments. It connects on first use, and again on the
// first use after its connection was lost or let go.
type Env struct {
	conn    *connection
	opts    OpenOptions
	secrets *secrets.Set
}

// Target returns the name that the environment was opened by.
func (e *Env) Target() string { return e.conn.to.Target }

// String returns a name that no other environment of the run has.
func (e *Env) String() string {
	s := strings.TrimSuffix(e.Target()+":"+e.opts.Dir, ":")
	to := e.conn.to
	if to.Sudo || to.Via != "" {
		s += fmt.Sprintf(" (sudo %v, via %q)", to.Sudo, to.Via)
	}
	if to.ViaOn != "" {
		s += " on " + to.ViaOn
	}
	if to.SudoUser != "" {
		s += " as " + to.SudoUser
	}
	return s
}

// Do calls fn, once, with the connected environment, which fn must not keep. The
// error names the target.
func (e *Env) Do(ctx context.Context, fn func(envs.ExecutionEnv) error) error {
	env, err := e.conn.scope(ctx, e.opts.Dir)
	if err != nil {
		return err
	}
	defer e.conn.end()
	if err := fn(env); err != nil {
		return fmt.Errorf("%s: %w", e.Target(), err)
	}
	return nil
}
