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

// slowLogin is how long a login may take before the user is shown its banner.
const slowLogin = 2 * time.Second

// attempt is one try at a login, on one connection.
type attempt struct {
	*Dialer
	host *sshconfig.Host
	via  *Client // the jump host, if any
	keys *keyring

	// ctx is here because x/crypto's callbacks take none.
	ctx      context.Context
	watchdog *watchdog.Watchdog
	step     atomic.Pointer[step]
	banner   banner
	link     *link
	known    *hostkeys.Checker
	hostKey  ssh.PublicKey // set once it has passed the check
	// keyChanged says that the host key is not the one on record, but that the
	// configuration lets it through. Such a host gets no password and no agent.
	keyChanged bool
	authState
}

// run connects, checks the host's key and authenticates.
func (a *attempt) run(ctx context.Context) (*Client, error) {
	a.known = hostkeys.Load(a.host, a.notice)
	a.keys.unlock = a.unlock
	config, err := a.clientConfig()
	if err != nil {
		return nil, err
	}

	a.ctx, a.watchdog = watchdog.Start(ctx)
	defer a.watchdog.Stop()
	defer a.banner.hide()
	slow := time.AfterFunc(slowLogin, func() { a.banner.show(a.notice) })
	defer slow.Stop()

	a.enter(connecting)
	conn, err := a.connect(a.ctx)
	if err != nil {
		return nil, watchdog.CauseOr(a.ctx, err)
	}
	client, err := a.handshake(conn, config)
	if err != nil {
		return nil, err
	}

	client.Prompted = a.prompted || a.keys.waited.Load() || (a.via != nil && a.via.Prompted)
	client.KeyChanged = a.keyChanged
	if a.host.ForwardAgent != "" && !a.keyChanged {
		client.forwardAgent(a.host.ForwardAgent)
	}
	a.Log.Debug("logged in", "host", a.host.Name, "user", a.host.User, "address", conn.RemoteAddr())
	return client, nil
}

// clientConfig returns a configuration whose callbacks are the attempt's methods.
func (a *attempt) clientConfig() (*ssh.ClientConfig, error) {
	config, err := algorithms(a.host)
	if err != nil {
		return nil, err
	}
	config.User = a.host.User
	config.HostKeyAlgorithms = a.known.Prefer(config.HostKeyAlgorithms)
	config.HostKeyCallback = a.checkHostKey
	config.AuthCallback = a.nextMethod
	config.BannerCallback = func(banner string) error {
		_, err := a.banner.Write([]byte(banner))
		return err
	}
	return config, nil
}

// handshake runs SSH on conn, from the greeting to the end of authentication.
func (a *attempt) handshake(conn net.Conn, config *ssh.ClientConfig) (*Client, error) {
	a.enter(greeting)
	a.link = newLink(conn, func() { a.enter(exchanging) })

	// Closing, unlike a deadline, interrupts every kind of connection.
	stop := context.AfterFunc(a.ctx, func() {
		_ = conn.Close()
		a.keys.close()
	})
	sshConn, channels, requests, err := ssh.NewClientConn(a.link, a.host.Addr(), config)
	var client *Client
	if err == nil {
		client = newClient(ssh.NewClient(sshConn, channels, requests), a.link, a.host)
	}

	if interrupted := !stop(); interrupted {
		if client != nil {
			client.Close()
		}
		return nil, context.Cause(a.ctx)
	}
	if err != nil {
		return nil, a.explain(err)
	}
	return client, nil
}

func (a *attempt) notice(message string) { a.notify(a.host, message) }

// enter starts the clock for a step.
func (a *attempt) enter(s step) {
	a.step.Store(&s)
	limit := stepLimit(a.host)
	advice := "check that the host is up and that nothing blocks its SSH port"

	switch s {
	case connecting:
		dialtrace.Enter(a.ctx, dialtrace.Connect)
	case greeting:
		// A ProxyCommand may be asking the user something before it connects.
		if a.host.ProxyCommand != "" && a.host.ConnectTimeout == 0 && !a.host.BatchMode && prompt.Available() {
			limit += prompt.UnseenTime
		}
	case exchanging:
		dialtrace.Enter(a.ctx, dialtrace.HostKey)
	case authenticating:
		dialtrace.Enter(a.ctx, dialtrace.Auth)
		// ssh does not apply ConnectTimeout to this step, and a key may need a touch.
		limit = max(limit, a.minAuthLimit)
		advice = "check that the host is not overloaded and that your SSH agent is not waiting for you"
	}

	advice += ", or allow longer with -o ConnectTimeout=SECONDS"
	a.watchdog.Expect(watchdog.Wait{For: string(s), Advice: advice}, limit)
}

// checkHostKey is the HostKeyCallback. It is called again at each later key
// exchange, in which the server must show the key that it showed first.
func (a *attempt) checkHostKey(_ string, remote net.Addr, key ssh.PublicKey) (err error) {
	if a.hostKey != nil {
		if !bytes.Equal(key.Marshal(), a.hostKey.Marshal()) {
			return hostkeys.ErrChanged
		}
		return nil
	}

	a.keyChanged, err = a.known.Check(remote, key)
	if err != nil {
		err = a.confirmHostKey(remote, key, err)
	}
	if err != nil {
		return finalError{error: err}
	}
	a.hostKey = key
	a.enter(authenticating)
	return nil
}

// finalError marks an error that is already worded for the user, so that it can be
// taken out of x/crypto's wrapping unchanged.
type finalError struct{ error }
