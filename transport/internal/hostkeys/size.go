package hostkeys

import (
	"crypto/rsa"
	"fmt"

	"golang.org/x/crypto/ssh"
)

// CheckSize refuses an RSA key, or a certificate for one, that has fewer bits than
// required. ssh holds the user's keys to the same rule as a host's.
func CheckSize(key ssh.PublicKey, required int) error {
	if keyTypeOf(key.Type()) != ssh.KeyAlgoRSA {
		return nil
	}
	// An agent's keys are opaque until they are parsed.
	parsed, err := ssh.ParsePublicKey(key.Marshal())
	if err != nil {
		return err
	}
	convertible, ok := plainKey(parsed).(ssh.CryptoPublicKey)
	if !ok {
		return nil
	}
	public, isRSA := convertible.CryptoPublicKey().(*rsa.PublicKey)
	if isRSA && public.N.BitLen() < required {
		return fmt.Errorf("it has %d bits, and RequiredRSASize is %d", public.N.BitLen(), required)
	}
	return nil
}
