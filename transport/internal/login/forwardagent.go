package login

import (
	"context"
	"io"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/awf/awf/transport/internal/watchdog"
)

// forwardAgent lets the host open connections to the agent at socket. It gets none of
// the restricted keys, not even one that is added later.
func (c *Client) forwardAgent(socket string) {
	c.ForwardsAgent = true
	offers := c.HandleChannelOpen("auth-agent@openssh.com")
	if offers == nil {
		return // the connection has ended
	}
	c.running.Go(func() {
		for offer := range offers {
			c.running.Go(func() { c.serveAgent(offer, socket) })
		}
	})
}

func (c *Client) serveAgent(offer ssh.NewChannel, socket string) {
	conn, err := dialForwardedAgent(socket)
	if err != nil {
		_ = offer.Reject(ssh.ConnectionFailed, "the agent does not answer")
		return
	}
	channel, requests, err := offer.Accept()
	if err != nil {
		conn.Close()
		return
	}
	c.running.Go(func() { ssh.DiscardRequests(requests) })
	c.splice(conn, channel)
}

// dialForwardedAgent returns a connection to the agent that is fit to hand to a host.
func dialForwardedAgent(socket string) (io.ReadWriteCloser, error) {
	ctx, cancel := context.WithTimeout(context.Background(), watchdog.DefaultLimit)
	defer cancel()
	conn, err := dialAgent(ctx, socket)
	if err != nil {
		return nil, err
	}
	timeout := time.AfterFunc(watchdog.DefaultLimit, func() { conn.Close() })
	defer timeout.Stop()
	// An agent that refuses has no restricted keys, and a closed connection fails at its next use.
	_ = hideRestrictedKeys(agent.NewClient(serialAgent{ReadWriter: conn}))
	return conn, nil
}
