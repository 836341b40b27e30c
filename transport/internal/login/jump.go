package login

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/awf/awf/internal/dialtrace"
	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/text"
	"github.com/awf/awf/transport/internal/sshconfig"
)

const maxJumps = 16

// resolveJumps returns host followed by the jump hosts that lead to it, the
// nearest to it first. Knowing them all before any is dialled keeps logins that
// share a pool from waiting for each other in a circle.
func (d *Dialer) resolveJumps(ctx context.Context, host *sshconfig.Host) ([]*sshconfig.Host, error) {
	chain := []*sshconfig.Host{host}
	for host.ProxyJump != "" {
		if len(chain) > maxJumps {
			return nil, hint.With(errors.New("the jump hosts lead in a circle"),
				"set ProxyJump none for the first of them, above any Host * block")
		}
		hop, err := d.Pool.resolve(ctx, host.ProxyJump, d.ConfigFile)
		if err != nil {
			return nil, fmt.Errorf("jump host %s: %w", text.Escape(host.ProxyJump), err)
		}
		// A user who wants no prompt or no long wait wants none from a jump host either.
		hop.BatchMode = hop.BatchMode || host.BatchMode
		hop.ConnectTimeout = cmp.Or(hop.ConnectTimeout, host.ConnectTimeout)
		host = &hop
		chain = append(chain, host)
	}
	return chain, nil
}

// jump returns a login to the jump host of chain[0].
func (d *Dialer) jump(ctx context.Context, chain []*sshconfig.Host) (via *Client, release func(), err error) {
	dialtrace.Enter(ctx, dialtrace.Connect)
	ctx = dialtrace.Observe(ctx, nil) // a jump host's steps all count as connecting
	return d.Pool.share(ctx, d.ConfigFile+"\x00"+chain[0].ProxyJump, func() (*Client, error) {
		client, err := d.dial(ctx, chain[1:])
		if err == nil {
			return client, nil
		}
		const note = " (flags do not apply to a jump host: set its options in your SSH configuration)"
		err = fmt.Errorf("jump host %s: %w", chain[1].Name, err)
		if advice := hint.Of(err); advice != "" {
			err = hint.With(err, "%s", strings.TrimSuffix(advice, note)+note)
		}
		return nil, err
	})
}

// tunnel connects to host from the machine that c is logged in to.
func (c *Client) tunnel(ctx context.Context, host *sshconfig.Host) (net.Conn, error) {
	channel, err := c.DialContext(ctx, "tcp", host.Addr())
	if refusal, ok := errors.AsType[*ssh.OpenChannelError](err); ok {
		advice := "check that the host is up, and that the jump host knows it by that name"
		if refusal.Reason == ssh.Prohibited {
			advice = "the jump host must allow it: see AllowTcpForwarding and PermitOpen in its sshd_config"
		}
		err := fmt.Errorf("the jump host cannot connect to %s: %s",
			text.Escape(host.Addr()), text.Escape(refusal.Message))
		return nil, hint.With(err, "%s", advice)
	}
	if err != nil {
		return nil, fmt.Errorf("lost the jump host: %w", err)
	}

	// Closing a channel waits for the jump host, which may be silent. The caller
	// gets a pipe instead, which closes at once.
	near, far := net.Pipe()
	c.running.Go(func() { c.splice(far, channel) })
	return near, nil
}

// splice copies both ways until either side ends, and closes both.
func (c *Client) splice(a, b io.ReadWriteCloser) {
	pump := func(to, from io.ReadWriteCloser) {
		_, _ = io.Copy(to, from) // each end learns of a failure by being closed
		to.Close()
		from.Close()
	}
	c.running.Go(func() { pump(a, b) })
	pump(b, a)
}
