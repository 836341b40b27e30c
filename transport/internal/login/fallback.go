package login

import (
	"context"

	"github.com/awf/awf/transport/internal/sshconfig"
)

// NeedsOpenSSH names what only OpenSSH's own client can do for a login.
type NeedsOpenSSH string

func (n NeedsOpenSSH) Error() string {
	return "its SSH configuration uses " + string(n) + ", which takes the system's ssh"
}

// Hint names the fix.
func (NeedsOpenSSH) Hint() string { return "install OpenSSH's client, and leave out --ssh native" }

// keysForOpenSSH names a key that OpenSSH could use or forward and we cannot, or returns
// "". It is asked before connecting, because sshd counts a login that is left half done
// as a failed one.
func (d *Dialer) keysForOpenSSH(ctx context.Context, host *sshconfig.Host, keys *keyring) NeedsOpenSSH {
	if !d.Fallback {
		return ""
	}
	if keys.restricted != "" {
		return NeedsOpenSSH(keys.restricted + ", which is restricted to certain hosts")
	}
	if d.Keychain && keys.encrypted != "" {
		return NeedsOpenSSH(keys.encrypted + ", whose passphrase may be in the keychain")
	}
	if host.ForwardAgent != "" && len(restrictedKeys(ctx, host.ForwardAgent, stepLimit(host))) > 0 {
		return "ForwardAgent with keys that are restricted to certain hosts"
	}
	return ""
}
