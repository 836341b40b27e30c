package login

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/awf/awf/transport/internal/sshconfig"
)

// defaultAliveInterval applies where ServerAliveInterval is not set: unlike a
// person at a terminal, a program would wait on a dead host for ever.
const defaultAliveInterval = 15 * time.Second

// Client is an authenticated connection. It closes itself if the server stops
// answering, and Wait then says so.
type Client struct {
	*ssh.Client
	// Prompted says that the login needed the user, so a second login would too.
	Prompted bool
	// KeyChanged says that the host key is not the one on record, so the host must get no password.
	KeyChanged bool
	// ForwardsAgent says that an SSH session may ask for agent forwarding.
	ForwardsAgent bool

	link    *link
	release func() // lets go of the jump host
	running sync.WaitGroup
}

func newClient(client *ssh.Client, link *link, host *sshconfig.Host) *Client {
	c := &Client{Client: client, link: link, release: func() {}}
	interval := cmp.Or(host.ServerAliveInterval, defaultAliveInterval)
	probes := make(chan struct{}, 1)
	ended := make(chan struct{})

	c.running.Go(func() {
		_ = c.Wait()
		close(ended)
	})
	c.running.Go(func() {
		defer close(probes)
		c.monitor(interval, max(host.ServerAliveCountMax, 1), probes, ended)
	})
	// SendRequest has no time limit, so it cannot share the monitor's goroutine.
	c.running.Go(func() {
		for range probes {
			_, _, _ = c.SendRequest("keepalive@openssh.com", true, nil)
		}
	})
	return c
}

// Close ends the connection and waits for the client's goroutines. It may be
// called more than once.
func (c *Client) Close() error {
	err := c.Client.Close()
	c.running.Wait()
	c.release()
	if errors.Is(err, net.ErrClosed) {
		return nil
	}
	return err
}

// Failure returns why the connection has failed, or nil if it has not.
func (c *Client) Failure() error { return c.link.failure() }

// monitor asks for a probe after each silent interval, and aborts the connection
// once maxProbes of them have gone unanswered. Any data counts as an answer, since
// the reply itself may be queued behind a large transfer.
func (c *Client) monitor(interval time.Duration, maxProbes int, probes chan<- struct{}, ended <-chan struct{}) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()

	seen := c.link.reads.Load()
	unanswered := 0
	for {
		select {
		case <-ended:
			return
		case <-ticker.C:
		}
		if reads := c.link.reads.Load(); reads != seen {
			seen = reads
			unanswered = 0
			continue
		}
		if unanswered == maxProbes {
			c.link.abort(fmt.Errorf("the server has not answered for %v", interval*time.Duration(maxProbes)))
			return
		}
		unanswered++
		select {
		case probes <- struct{}{}:
		default:
		}
	}
}
