package login

import (
	"bytes"
	"context"
	"log/slog"
	"net"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/awf/awf/transport/internal/hostkeys"
	"github.com/awf/awf/transport/internal/sshconfig"
)

// attempt is one try at a login, on one connection.
type attempt struct {
	host *sshconfig.Host
	log  *slog.Logger
	keys *keyring

	watch   *watchdog
	link    *link
	known   *hostkeys.Checker
	hostKey ssh.PublicKey // set once it has passed the check
	offered []key
}

func (a *attempt) run(ctx context.Context) (*Client, error) {
	a.known = hostkeys.Load(a.host, a.log)
	config, err := algorithms(a.host)
	if err != nil {
		return nil, err
	}
	config.User = a.host.User
	config.HostKeyAlgorithms = a.known.Prefer(config.HostKeyAlgorithms)
	config.HostKeyCallback = a.checkHostKey
	config.AuthCallback = a.nextMethod

	ctx, a.watch = startWatchdog(ctx, stageLimit(a.host))
	defer a.watch.stop()
	conn, err := a.connect(ctx)
	if err != nil {
		return nil, err
	}
	a.watch.enter(greeting)
	a.link = newLink(conn, func() { a.watch.enter(exchanging) })

	// Closing, unlike a deadline, interrupts every kind of connection.
	disarm := context.AfterFunc(ctx, func() {
		_ = conn.Close()
		a.keys.close()
	})
	session, channels, requests, err := ssh.NewClientConn(a.link, a.host.Addr(), config)
	if !disarm() {
		if err == nil {
			_ = newClient(ssh.NewClient(session, channels, requests), a.link, a.host).Close()
		}
		return nil, context.Cause(ctx)
	}
	if err != nil {
		return nil, a.explain(err)
	}
	a.log.Debug("logged in", "host", a.host.Name, "user", a.host.User, "address", conn.RemoteAddr())
	return newClient(ssh.NewClient(session, channels, requests), a.link, a.host), nil
}

func (a *attempt) connect(ctx context.Context) (net.Conn, error) {
	network := "tcp"
	switch a.host.AddressFamily {
	case "inet":
		network = "tcp4"
	case "inet6":
		network = "tcp6"
	}
	conn, err := new(net.Dialer).DialContext(ctx, network, a.host.Addr())
	switch {
	case err == nil:
		return conn, nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	}
	return nil, unreachableError(a.host, err)
}

// checkHostKey is called again each time the session's keys are renewed.
func (a *attempt) checkHostKey(_ string, remote net.Addr, key ssh.PublicKey) error {
	if a.hostKey != nil {
		if !bytes.Equal(key.Marshal(), a.hostKey.Marshal()) {
			return hostkeys.ErrChanged
		}
		return nil
	}
	// Keys are all we offer, and a suspect server learns nothing from a signature.
	if _, err := a.known.Check(remote, key); err != nil {
		return final{err}
	}
	a.hostKey = key
	a.watch.enter(authenticating)
	return nil
}

// nextMethod offers one key at a time, so that a failure can say which were
// tried, and a key that cannot sign does not stand in the way of the next.
func (a *attempt) nextMethod(state *ssh.ClientAuthContext) (ssh.AuthMethod, error) {
	if err := a.link.failure(); err != nil {
		return nil, err
	}
	for _, method := range state.AllowedMethods {
		if method == "publickey" && len(a.offered) < len(a.keys.keys) {
			next := a.keys.keys[len(a.offered)]
			a.offered = append(a.offered, next)
			a.log.Debug("offering a key", "host", a.host.Name, "key", next.name)
			return ssh.PublicKeys(next.signer), nil
		}
	}
	return nil, final{a.refusedError(state)}
}

// final carries an error that is already fit for the user through x/crypto's wrapping.
type final struct{ error }

// isDisconnect recognises the server's parting message, whose type x/crypto hides.
func isDisconnect(err error) bool { return strings.Contains(err.Error(), "ssh: disconnect, reason") }
