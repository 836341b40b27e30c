package login

import (
	"net"

	"golang.org/x/crypto/ssh"
)

// forwardAgent lets the host open connections to the agent at socket.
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
	agent, err := net.Dial("unix", socket)
	if err != nil {
		_ = offer.Reject(ssh.ConnectionFailed, "the agent does not answer")
		return
	}
	channel, requests, err := offer.Accept()
	if err != nil {
		agent.Close()
		return
	}
	c.running.Go(func() { ssh.DiscardRequests(requests) })
	c.splice(agent, channel)
}
