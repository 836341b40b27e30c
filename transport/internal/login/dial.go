// Package login is awf's own SSH client. It opens authenticated connections as the
// user's SSH configuration says to, through any jump hosts, and keeps them alive.
// [Dialer.Dial] is the way in.
package login

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"time"

	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/resume"
	"github.com/awf/awf/internal/text"
	"github.com/awf/awf/transport/internal/sshconfig"
	"github.com/awf/awf/transport/internal/watchdog"
)

// Dialer logs in to hosts. The zero value works, and it is safe for concurrent use.
type Dialer struct {
	// ConfigFile is the one flag that, as in ssh, applies to jump hosts too.
	ConfigFile string
	// Pool, unless nil, is shared with other dialers.
	Pool *Pool
	// Fallback makes a login that takes OpenSSH itself fail with [NeedsOpenSSH],
	// rather than try what is left.
	Fallback bool
	// Keychain says that the system's ssh can find passphrases by itself, as Apple's
	// does. With Fallback, a locked key is then left to it.
	Keychain bool
	// Ask and Confirm replace the questions on the terminal.
	Ask     func(ctx context.Context, host, question string, echo bool) (string, error)
	Confirm func(ctx context.Context, host, keyType, fingerprint string) (bool, error)
	// Notices receives lines for the user, and Log the steps. Nil discards them.
	Notices io.Writer
	Log     *slog.Logger
	// Redial, unless nil, says that the login replaces a lost link.
	Redial *resume.Attempt

	minAuthLimit time.Duration
	resolver     *net.Resolver // nil for the default
}

// Dial connects to host, checks its key and authenticates, with a time limit on
// each step. Once it returns, ctx has no effect on the client. Errors are one
// line, usually with a hint, and leave it to the caller to name the host.
func (d Dialer) Dial(ctx context.Context, host *sshconfig.Host) (*Client, error) {
	d.Log = cmp.Or(d.Log, slog.New(slog.DiscardHandler))
	d.minAuthLimit = cmp.Or(d.minAuthLimit, watchdog.DefaultLimit)
	if d.Pool == nil {
		d.Pool = new(Pool)
		defer d.Pool.Close()
	}
	chain, err := d.resolveJumps(ctx, host)
	if err != nil {
		return nil, err
	}
	if host.Unread == "" {
		return d.dial(ctx, chain)
	}

	note := host.Unread + " was not read, because ssh is not installed"
	client, err := d.dial(ctx, chain)
	switch {
	case err == nil:
		d.notify(host, note)
	case hint.Of(err) != "":
		err = hint.With(err, "%s (%s)", hint.Of(err), note)
	case ctx.Err() == nil:
		err = hint.With(err, "%s", note)
	}
	return client, err
}

// dial logs in to the first host of chain, through the others.
func (d *Dialer) dial(ctx context.Context, chain []*sshconfig.Host) (*Client, error) {
	host := chain[0]
	need, essential := host.BeyondNative()
	if essential || (need != "" && d.Fallback) {
		return nil, NeedsOpenSSH(need)
	}

	keys := loadKeyring(ctx, host, stepLimit(host))
	defer keys.close()
	if need := d.keysForOpenSSH(ctx, host, keys); need != "" {
		return nil, need
	}

	var via *Client
	release := func() {}
	if host.ProxyJump != "" {
		var err error
		if via, release, err = d.jump(ctx, chain); err != nil {
			return nil, err
		}
	}
	var client *Client
	err := Retry(ctx, d.Log.With("host", host.Name), func() (err error) {
		a := attempt{Dialer: d, host: host, via: via, keys: keys}
		client, err = a.run(ctx)
		return err
	})
	if err != nil {
		release()
		return nil, err
	}
	client.release = release
	return client, nil
}

func (d *Dialer) notify(host *sshconfig.Host, message string) {
	if d.Notices != nil {
		fmt.Fprintf(d.Notices, "awf: %s: %s\n", host.Name, text.EscapeLines(message))
	}
}

// stepLimit returns the time limit on each step of a login to host.
func stepLimit(host *sshconfig.Host) time.Duration {
	return cmp.Or(host.ConnectTimeout, watchdog.DefaultLimit)
}
