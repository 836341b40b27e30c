package login

import (
	"context"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/awf/awf/internal/redial"
	"github.com/awf/awf/transport/internal/sshconfig"
)

// Pool holds logins to jump hosts, and unlocked keys. The zero value is ready.
type Pool struct {
	mu       sync.Mutex
	logins   map[string]*jumpLogin
	resolved map[string]sshconfig.Host
	unlocked map[string]ssh.Signer // by the content of the key file
}

// jumpLogin is a login to a jump host, made by the first caller that needs it.
type jumpLogin struct {
	ready        chan struct{} // closed once the fields other than users are set
	client       *Client
	err          error
	abandoned    bool      // the caller that dialled was cancelled, so err says nothing about the host
	refusedUntil time.Time // until when err, a refusal, stands in for a new login
	users        int       // counts the callers and the pool itself; protected by Pool.mu
}

// Close forgets the keys and lets go of the logins. The pool stays usable.
func (p *Pool) Close() {
	p.mu.Lock()
	logins := p.logins
	p.logins = nil
	p.resolved = nil
	p.unlocked = nil
	p.mu.Unlock()
	for _, shared := range logins {
		p.release(shared)
	}
}

// resolve returns the configuration of the last host in a ProxyJump list. It caches
// the result, which costs a run of ssh -G.
func (p *Pool) resolve(ctx context.Context, list, configFile string) (sshconfig.Host, error) {
	key := configFile + "\x00" + list
	p.mu.Lock()
	known, ok := p.resolved[key]
	p.mu.Unlock()
	if ok {
		return known, nil
	}
	host, err := sshconfig.ResolveJump(ctx, list, configFile)
	if err != nil {
		return known, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.resolved == nil {
		p.resolved = map[string]sshconfig.Host{}
	}
	p.resolved[key] = *host
	return *host, nil
}

// share returns the live login under key, or makes one with dial. Callers that
// arrive meanwhile get the same outcome, so a password is asked for once. So do
// those that arrive in the pause after a refusal, or each host behind a jump host would
// add a failed login. The caller must call release when it has finished with the login.
func (p *Pool) share(
	ctx context.Context, key string, dial func() (*Client, error),
) (client *Client, release func(), err error) {
	for {
		shared, first := p.join(key)
		if first {
			shared.client, shared.err = dial()
			shared.abandoned = shared.err != nil && ctx.Err() != nil
			if redial.IsRefused(shared.err) && !shared.abandoned {
				shared.refusedUntil = time.Now().Add(redial.RefusalPause)
			}
			close(shared.ready)
		}

		select {
		case <-shared.ready:
		case <-ctx.Done():
			p.release(shared)
			return nil, nil, context.Cause(ctx)
		}
		if shared.err == nil && (first || shared.client.Failure() == nil) {
			return shared.client, sync.OnceFunc(func() { p.release(shared) }), nil
		}

		if time.Now().Before(shared.refusedUntil) {
			p.release(shared)
			return nil, nil, shared.err
		}

		p.evict(key, shared)
		p.release(shared)
		outdated := shared.abandoned || redial.IsRefused(shared.err)
		if shared.err != nil && (first || !outdated) {
			return nil, nil, shared.err
		}
		// The login has died, another caller abandoned it, or the pause is over. Try again.
	}
}

// join counts the caller as a user of the login under key. If there is none, it adds
// one that the caller, being the first, must dial.
func (p *Pool) join(key string) (shared *jumpLogin, first bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if existing, ok := p.logins[key]; ok {
		existing.users++
		return existing, false
	}

	if p.logins == nil {
		p.logins = map[string]*jumpLogin{}
	}
	shared = &jumpLogin{ready: make(chan struct{}), users: 2} // the caller and the pool
	p.logins[key] = shared
	return shared, true
}

// evict removes a failed login from the pool. The caller must still be one of its
// users, so that the caller's release is what closes it.
func (p *Pool) evict(key string, shared *jumpLogin) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.logins[key] == shared {
		delete(p.logins, key)
		shared.users--
	}
}

// release ends one use of a login, and closes the login after the last.
func (p *Pool) release(shared *jumpLogin) {
	p.mu.Lock()
	shared.users--
	last := shared.users == 0
	p.mu.Unlock()
	if last && shared.client != nil {
		shared.client.Close()
	}
}

func (p *Pool) unlockedKey(content []byte) ssh.Signer {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.unlocked[string(content)]
}

func (p *Pool) keepUnlocked(content []byte, signer ssh.Signer) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.unlocked == nil {
		p.unlocked = map[string]ssh.Signer{}
	}
	p.unlocked[string(content)] = signer
}
