package login

import (
	"errors"
	"io"

	"golang.org/x/crypto/ssh"
)

// lockedKey is an encrypted key file. A server is asked whether it takes a key
// before the key signs, so the passphrase is asked for only if it is of use.
type lockedKey struct {
	ring    *keyring
	file    string
	content []byte
	public  ssh.PublicKey // nil in the old PEM format, without a .pub beside it
}

func (k *lockedKey) PublicKey() ssh.PublicKey { return k.public }

func (k *lockedKey) Sign(random io.Reader, data []byte) (*ssh.Signature, error) {
	return k.SignWithAlgorithm(random, data, "")
}

func (k *lockedKey) SignWithAlgorithm(random io.Reader, data []byte, algorithm string) (*ssh.Signature, error) {
	signer, err := k.open()
	if err != nil {
		return nil, err
	}
	flexible, ok := signer.(ssh.AlgorithmSigner)
	if !ok {
		return nil, errors.ErrUnsupported
	}
	return flexible.SignWithAlgorithm(random, data, algorithm)
}

// open decrypts the key, and notes a failure in the keyring.
func (k *lockedKey) open() (ssh.Signer, error) {
	signer, err := k.ring.unlock(k.file, k.content)
	if err != nil {
		k.ring.locked = k.file
		k.ring.skip(k.file, err)
	}
	return signer, err
}

// next returns the key to offer after n others. Those that must be unlocked even
// to be offered come last.
func (r *keyring) next(n int) (key, bool) {
	for n == len(r.keys) && len(r.opaque) > 0 {
		k := r.opaque[0]
		r.opaque = r.opaque[1:]
		if signer, err := k.open(); err == nil {
			r.add(key{name: k.file, signer: signer})
		}
	}
	if n == len(r.keys) {
		return key{}, false
	}
	return r.keys[n], true
}
