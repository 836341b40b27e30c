// Package login opens authenticated SSH connections.
package login

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"time"

	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/transport/internal/sshconfig"
)

const (
	defaultStageLimit = 15 * time.Second

	// A busy sshd drops new connections at random (MaxStartups). These allow it
	// about three seconds to admit us.
	maxAttempts = 7
	firstPause  = 50 * time.Millisecond
)

// Dialer logs in to hosts. The zero value works, and it is safe for concurrent use.
type Dialer struct {
	// Flags are those that the hosts were resolved with.
	Flags sshconfig.Flags
	// Log receives progress and warnings. Nil discards them.
	Log *slog.Logger
}

// Dial connects to host, checks its key and authenticates. Each stage has the
// host's ConnectTimeout, or 15 seconds. Once Dial returns, ctx has no effect on
// the client. Errors are one line, usually with a hint, and leave it to the
// caller to name the host.
func (d *Dialer) Dial(ctx context.Context, host *sshconfig.Host) (*Client, error) {
	if err := checkSupported(host); err != nil {
		return nil, err
	}
	client, err := d.dial(ctx, host)
	if err != nil && host.Unread != "" && ctx.Err() == nil {
		note := host.Unread + " was not read, because ssh is not installed"
		if advice := hint.Of(err); advice != "" {
			note = advice + " (" + note + ")"
		}
		return nil, hint.With(err, "%s", note)
	}
	return client, err
}

func (d *Dialer) dial(ctx context.Context, host *sshconfig.Host) (*Client, error) {
	log := cmp.Or(d.Log, slog.New(slog.DiscardHandler))
	keys := loadKeyring(ctx, host, stageLimit(host))
	defer keys.close()
	for n, pause := 1, firstPause; ; n, pause = n+1, 2*pause {
		a := attempt{host: host, log: log, keys: keys}
		client, err := a.run(ctx)
		if !errors.Is(err, errDropped) || n == maxAttempts {
			return client, err
		}
		log.Debug("dropped before authentication; trying again", "host", host.Name, "attempt", n)
		select {
		case <-time.After(pause/2 + rand.N(pause)):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func stageLimit(host *sshconfig.Host) time.Duration {
	return cmp.Or(host.ConnectTimeout, defaultStageLimit)
}

// checkSupported refuses settings that cannot safely be ignored: without them
// we might reach another machine, or trust another key.
func checkSupported(host *sshconfig.Host) error {
	var keyword string
	switch {
	case host.ProxyJump != "":
		keyword = "ProxyJump"
	case host.ProxyCommand != "":
		keyword = "ProxyCommand"
	case host.KnownHostsCommand != "":
		keyword = "KnownHostsCommand"
	default:
		return nil
	}
	return hint.With(fmt.Errorf("its SSH configuration uses %s, which awf does not support", keyword),
		"if the host can be reached without it, add -o %s=none", keyword)
}
