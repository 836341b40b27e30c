package login

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"io"
	"slices"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

// A key is restricted if ssh-add -h has limited it to certain hosts. The agent lets a
// client use it only after the client has bound its connection to an SSH session, which
// takes the server's signature from the key exchange. x/crypto does not give that out.

// hideRestrictedKeys binds a connection to the agent to a host that does not exist. No
// restricted key is meant for that host, so the agent neither lists nor uses any on the
// connection from then on. An agent that knows no such keys answers with an error.
func hideRestrictedKeys(client agent.ExtendedAgent) error {
	_, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return err
	}
	hostKey, err := ssh.NewSignerFromKey(private)
	if err != nil {
		return err
	}
	sessionID := []byte(rand.Text())
	signature, err := hostKey.Sign(rand.Reader, sessionID)
	if err != nil {
		return err
	}

	binding := struct {
		HostKey, SessionID, Signature []byte
		Forwarding                    bool
	}{
		HostKey:    hostKey.PublicKey().Marshal(),
		SessionID:  sessionID,
		Signature:  ssh.Marshal(signature),
		Forwarding: true,
	}
	_, err = client.Extension("session-bind@openssh.com", ssh.Marshal(binding))
	return err
}

// restrictedKeys returns the restricted keys of the agent at socket, or none if the agent
// does not answer within limit. Finding them out by a failed login would earn a penalty.
func restrictedKeys(ctx context.Context, socket string, limit time.Duration) []*agent.Key {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	conn, err := dialAgent(ctx, socket)
	if err != nil {
		return nil
	}
	defer conn.Close()
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	defer stop()

	client := agent.NewClient(serialAgent{ReadWriter: conn})
	all, err := client.List()
	if err != nil || len(all) == 0 {
		return nil
	}
	err = hideRestrictedKeys(client)
	if err != nil {
		return nil
	}
	unrestricted, err := client.List()
	if err != nil {
		return nil
	}
	return slices.DeleteFunc(all, func(k *agent.Key) bool { return holds(unrestricted, k) })
}

// serialAgent is a connection to an agent without its Close method. Given one that it
// can close, x/crypto reads from it in the background until then.
type serialAgent struct{ io.ReadWriter }

func holds(keys []*agent.Key, public ssh.PublicKey) bool {
	return slices.ContainsFunc(keys, func(k *agent.Key) bool { return bytes.Equal(k.Blob, public.Marshal()) })
}
