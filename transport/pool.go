package transport

import (
	"sync"

	"github.com/awf/awf/transport/internal/login"
)

// Pool holds what several connections can share: one login to a jump host serves
// every host behind it, and a key's passphrase and sudo's password are asked for once.
// The zero value is ready, and it is safe for concurrent use.
type Pool struct {
	machines machinePool
	shared   login.Pool

	mu   sync.Mutex
	sudo *sudoPassword
}

// Close forgets the keys and sudo's password, and releases the logins. Each login ends once
// no connection goes through it. A connection that can resume keeps the password for that.
func (p *Pool) Close() error {
	p.machines.close()
	p.shared.Close()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sudo = nil
	return nil
}

// sudoPassword returns the pool's password. For a nil pool it returns one that nobody shares.
func (p *Pool) sudoPassword() *sudoPassword {
	if p == nil {
		return newSudoPassword()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.sudo == nil {
		p.sudo = newSudoPassword()
	}
	return p.sudo
}
