package transport

import "github.com/awf/awf/transport/internal/login"

// Pool holds what several connections can share: one login to a jump host serves
// every host behind it, and a key's passphrase is asked for once. The zero value
// is ready, and it is safe for concurrent use.
type Pool struct{ shared login.Pool }

// Close forgets the keys and releases the logins. Each login ends once no
// connection goes through it.
func (p *Pool) Close() error {
	p.shared.Close()
	return nil
}
