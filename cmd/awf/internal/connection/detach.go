package connection

import (
	"context"
	"os"
	"time"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/connflags"
	"github.com/awf/awf/cmd/awf/internal/foreground"
	"github.com/awf/awf/internal/posix"
)

// detachedIdle is how long a connection that is held for a detached command outlasts it.
const detachedIdle = time.Minute

// HoldIfPrompted prepares for a detached command, which cannot ask the user anything. If
// the login to target needs an answer, it logs in now and holds the connection. It refuses
// on a system where no command can detach.
func (d *Dialer) HoldIfPrompted(ctx context.Context, call *cli.Call, target string) error {
	err := posix.Need("--detach", "run the command in a window of its own; awf run --on HOST needs no window")
	if err != nil {
		return err
	}
	if target == "local" || !mayPrompt() || d.IsHeld(ctx, call, target) {
		return nil
	}
	opts := d.Resolve(call)
	opts.Transport = connflags.Quietly(opts.Transport)
	env, err := d.OpenWith(ctx, target, opts)
	if err == nil {
		env.Close()
		return nil
	}

	if _, err := d.Hold(ctx, call, target, detachedIdle); err != nil {
		return foreground.Unreachable(err)
	}
	return nil
}

// mayPrompt reports whether a login could ask the user.
func mayPrompt() bool {
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return os.Getenv("SSH_ASKPASS") != ""
	}
	terminal.Close()
	return true
}
