package login

import (
	"bytes"
	"context"
	"net"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/awf/awf/internal/dialtrace"
	"github.com/awf/awf/transport/internal/hostkeys"
	"github.com/awf/awf/transport/internal/prompt"
	"github.com/awf/awf/transport/internal/sshconfig"
	"github.com/awf/awf/transport/internal/watchdog"
)

// step is a part of a login, worded to follow "waiting for".
type step string

const (
	connecting     step = "a connection"
	greeting       step = "the server's greeting"
	exchanging     step = "the key exchange"
	authenticating step = "authentication"
)

// slowLogin is when the user is shown what has been said so far.
const slowLogin = 2 * time.Second

// attempt is one try at a login, on one connection.
type attempt struct {
	*Dialer
	host *sshconfig.Host
	via  *Client // the jump host, if any
	keys *keyring

	// ctx is here because x/crypto's callbacks take none.
	ctx     context.Context
	dog     *watchdog.Dog
	step    atomic.Pointer[step]
	aside   aside
	link    *link
	known   *hostkeys.Checker
	hostKey ssh.PublicKey // set once it has passed the check
	suspect bool          // it has changed, yet the configuration lets it through
	authState
}

func (a *attempt) run(ctx context.Context) (*Client, error) {
	a.known = hostkeys.Load(a.host, a.notice)
	config, err := algorithms(a.host)
	if err != nil {
		return nil, err
	}
	config.User = a.host.User
	config.HostKeyAlgorithms = a.known.Prefer(config.HostKeyAlgorithms)
	config.HostKeyCallback = a.checkHostKey
	config.AuthCallback = a.nextMethod
	config.BannerCallback = func(banner string) error {
		_, err := a.aside.Write([]byte(banner))
		return err
	}
	a.keys.unlock = a.unlock

	a.ctx, a.dog = watchdog.Start(ctx)
	defer a.dog.Stop()
	defer a.aside.reveal(nil)
	defer time.AfterFunc(slowLogin, func() { a.aside.reveal(a.notice) }).Stop()
	a.enter(connecting)
	conn, err := a.connect(a.ctx)
	if err != nil && a.ctx.Err() != nil {
		return nil, context.Cause(a.ctx)
	} else if err != nil {
		return nil, err
	}
	a.enter(greeting)
	a.link = newLink(conn, func() { a.enter(exchanging) })

	// Closing, unlike a deadline, interrupts every kind of connection.
	disarm := context.AfterFunc(a.ctx, func() {
		_ = conn.Close()
		a.keys.close()
	})
	session, channels, requests, err := ssh.NewClientConn(a.link, a.host.Addr(), config)
	var client *Client
	if err == nil {
		client = newClient(ssh.NewClient(session, channels, requests), a.link, a.host)
	}
	if !disarm() {
		if client != nil {
			client.Close()
		}
		return nil, context.Cause(a.ctx)
	}
	if err != nil {
		return nil, a.explain(err)
	}
	client.Prompted = a.prompted || a.keys.waited.Load() || a.via != nil && a.via.Prompted
	if a.host.ForwardAgent != "" && !a.suspect {
		client.forwardAgent(a.host.ForwardAgent)
	}
	a.Log.Debug("logged in", "host", a.host.Name, "user", a.host.User, "address", conn.RemoteAddr())
	return client, nil
}

func (a *attempt) notice(message string) { a.notify(a.host, message) }

// enter starts the clock for a step.
func (a *attempt) enter(s step) {
	a.step.Store(&s)
	limit, check := stageLimit(a.host), "check that the host is up and that nothing blocks its SSH port"
	switch s {
	case connecting:
		dialtrace.Enter(a.ctx, dialtrace.Connect)
	case greeting:
		if a.host.ProxyCommand != "" && a.host.ConnectTimeout == 0 && !a.host.BatchMode && prompt.Available() {
			limit += prompt.UnseenTime
		}
	case exchanging:
		dialtrace.Enter(a.ctx, dialtrace.HostKey)
	case authenticating:
		dialtrace.Enter(a.ctx, dialtrace.Auth)
		// To ssh, ConnectTimeout is no limit on this, and a key may need a touch.
		limit, check = max(limit, a.minAuthLimit), "check that the host is not overloaded and that your SSH agent is not waiting for you"
	}
	a.dog.Expect(watchdog.Wait{For: string(s), Advice: check + ", or allow longer with -o ConnectTimeout=SECONDS"}, limit)
}

// checkHostKey is called again each time the session's keys are renewed.
func (a *attempt) checkHostKey(_ string, remote net.Addr, key ssh.PublicKey) (err error) {
	if a.hostKey != nil {
		if !bytes.Equal(key.Marshal(), a.hostKey.Marshal()) {
			return hostkeys.ErrChanged
		}
		return nil
	}
	if a.suspect, err = a.known.Check(remote, key); err != nil {
		if err = a.confirmHostKey(remote, key, err); err != nil {
			return final{err}
		}
	}
	a.hostKey = key
	a.enter(authenticating)
	return nil
}

// final carries an error that is already fit for the user through x/crypto's wrapping.
type final struct{ error }
