package login

import (
	"context"
	"sync"

	"golang.org/x/crypto/ssh"

	"github.com/awf/awf/transport/internal/sshconfig"
)

// Pool holds logins to jump hosts, and unlocked keys. The zero value is ready.
type Pool struct {
	mu       sync.Mutex
	bastions map[string]*bastion
	resolved map[string]sshconfig.Host
	unlocked map[string]ssh.Signer // by the content of the key file
}

// bastion is a login to a jump host, made by the first caller that needs it.
type bastion struct {
	ready     chan struct{} // closed once the next three are set
	client    *Client
	err       error
	abandoned bool // its caller gave up, which says nothing about the host
	users     int  // the pool is one; guarded by its mutex
}

// Close forgets the keys and lets go of the logins. The pool stays usable.
func (p *Pool) Close() {
	p.mu.Lock()
	bastions := p.bastions
	p.bastions, p.resolved, p.unlocked = nil, nil, nil
	p.mu.Unlock()
	for _, b := range bastions {
		p.release(b)
	}
}

// resolve remembers the configuration of jump hosts, each of which costs an ssh -G.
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

// share returns the live login under key, or makes it with dial. Callers that
// arrive meanwhile get the same outcome, so a password is asked for once.
func (p *Pool) share(ctx context.Context, key string, dial func() (*Client, error)) (client *Client, release func(), err error) {
	for {
		b, first := p.join(key)
		if first {
			b.client, b.err = dial()
			b.abandoned = b.err != nil && ctx.Err() != nil
			close(b.ready)
		}
		select {
		case <-b.ready:
		case <-ctx.Done():
			p.release(b)
			return nil, nil, context.Cause(ctx)
		}
		if b.err == nil && (first || b.client.Failure() == nil) {
			return b.client, sync.OnceFunc(func() { p.release(b) }), nil
		}
		p.evict(key, b)
		p.release(b)
		if b.err != nil && (first || !b.abandoned) {
			return nil, nil, b.err
		}
	}
}

func (p *Pool) join(key string) (b *bastion, first bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if b = p.bastions[key]; b != nil {
		b.users++
		return b, false
	}
	if p.bastions == nil {
		p.bastions = map[string]*bastion{}
	}
	p.bastions[key] = &bastion{ready: make(chan struct{}), users: 2}
	return p.bastions[key], true
}

// evict is called by a user, so the pool is not the last.
func (p *Pool) evict(key string, b *bastion) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bastions[key] == b {
		delete(p.bastions, key)
		b.users--
	}
}

func (p *Pool) release(b *bastion) {
	p.mu.Lock()
	b.users--
	last := b.users == 0
	p.mu.Unlock()
	if last && b.client != nil {
		b.client.Close()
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
