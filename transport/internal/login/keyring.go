package login

import (
	"bytes"
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/awf/awf/transport/internal/sshconfig"
)

// key is a way to sign, and what to call it in a message.
type key struct {
	name   string
	signer ssh.Signer
}

// keyring holds the keys to offer a host, in order and without repeats:
// servers hang up after a few tries.
type keyring struct {
	keys    []key
	skipped []string     // what could not be used, and why
	locked  string       // a key file that could not be unlocked
	foreign string       // a key file in a format that x/crypto cannot read
	blind   []*lockedKey // encrypted keys whose public halves are unknown
	unlock  func(file string, content []byte) (ssh.Signer, error)

	accepted  []string // PubkeyAcceptedAlgorithms
	agent     net.Conn
	agentKeys []key
	waited    atomic.Bool // the agent seems to have waited for the user
}

// loadKeyring gathers the configured keys, their certificates, then the rest of
// the agent's. Whatever fails is left out and noted, for another key may do.
func loadKeyring(ctx context.Context, host *sshconfig.Host, limit time.Duration) *keyring {
	r := &keyring{accepted: host.PubkeyAcceptedAlgorithms}
	if !host.PubkeyAuthentication {
		r.skip("keys", errors.New("PubkeyAuthentication is off"))
		return r
	}
	if host.IdentityAgent != "" {
		if err := r.openAgent(ctx, host.IdentityAgent, limit); err != nil {
			r.skip("the agent", err)
		}
	}
	var files []key
	for _, file := range host.IdentityFiles {
		signer, err := r.readKey(file)
		if unasked := errors.Is(err, fs.ErrNotExist) && isDefaultKey(file); err != nil && !unasked {
			r.skip(file, err)
		}
		if locked, ok := signer.(*lockedKey); ok && locked.public == nil {
			r.blind = append(r.blind, locked)
		} else if err == nil {
			files = append(files, key{file, signer})
			r.add(key{file, signer})
		}
		if implied := file + "-cert.pub"; len(host.CertificateFiles) == 0 {
			if err := r.addCertificate(implied, files); err != nil && !errors.Is(err, fs.ErrNotExist) {
				r.skip(implied, err)
			}
		}
	}
	for _, file := range host.CertificateFiles {
		if err := r.addCertificate(file, files); err != nil {
			r.skip(file, err)
		}
	}
	if !host.IdentitiesOnly {
		for _, k := range r.agentKeys {
			r.add(k)
		}
	}
	return r
}

// close hangs up on the agent, which interrupts any signing.
func (r *keyring) close() {
	if r.agent != nil {
		_ = r.agent.Close()
	}
}

func (r *keyring) openAgent(ctx context.Context, socket string, limit time.Duration) (err error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	if r.agent, err = new(net.Dialer).DialContext(ctx, "unix", socket); err != nil {
		return err
	}
	disarm := context.AfterFunc(ctx, r.close)
	signers, err := agent.NewClient(&timedAgent{ReadWriter: r.agent, slow: &r.waited}).Signers()
	if !disarm() {
		return fmt.Errorf("no answer in %v", limit)
	}
	for _, signer := range signers {
		r.agentKeys = append(r.agentKeys, key{"agent key " + ssh.FingerprintSHA256(signer.PublicKey()), signer})
	}
	return err
}

// readKey returns a signer for a key file. For a key that is encrypted, kept in
// hardware or present only as its public half, it looks in the agent first.
func (r *keyring) readKey(file string) (ssh.Signer, error) {
	content, err := os.ReadFile(file)
	if err == nil {
		var signer ssh.Signer
		if signer, err = ssh.ParsePrivateKey(content); err == nil {
			return signer, nil
		}
	}
	encrypted, isEncrypted := errors.AsType[*ssh.PassphraseMissingError](err)
	public, publicErr := readPublicKey(file + ".pub")
	if isEncrypted && encrypted.PublicKey != nil {
		public, publicErr = encrypted.PublicKey, nil
	} else if itself, _, _, _, parseErr := ssh.ParseAuthorizedKey(content); parseErr == nil {
		public, publicErr, err = itself, nil, errors.New("a public key that the agent does not hold")
	}
	if publicErr == nil {
		if signer, ok := findKey(r.agentKeys, public); ok {
			return signer, nil
		}
	}
	if block, _ := pem.Decode(content); block != nil && strings.HasSuffix(block.Type, "PRIVATE KEY") &&
		(!isEncrypted || bytes.Contains(block.Bytes[:min(len(block.Bytes), 64)], []byte("@openssh.com\x00\x00\x00\x06bcrypt"))) {
		r.foreign = file // PKCS #8 with a passphrase, or one of OpenSSH's AEAD ciphers
		return nil, errors.New("only the system's ssh can read its format")
	}
	if isEncrypted {
		return &lockedKey{r, file, content, public}, nil
	}
	return nil, err
}

func (r *keyring) addCertificate(file string, files []key) error {
	public, err := readPublicKey(file)
	if err != nil {
		return err
	}
	cert, ok := public.(*ssh.Certificate)
	if !ok {
		return errors.New("not a certificate")
	}
	signer, ok := findKey(r.agentKeys, cert)
	if !ok {
		if signer, ok = findKey(slices.Concat(files, r.agentKeys), cert.Key); !ok {
			return errors.New("its private key is not available")
		}
		if signer, err = ssh.NewCertSigner(cert, signer); err != nil {
			return err
		}
	}
	r.add(key{file, signer})
	return nil
}

func (r *keyring) add(k key) {
	if _, repeated := findKey(r.keys, k.signer.PublicKey()); repeated {
		return
	}
	if signer, ok := restrict(k.signer, r.accepted); ok {
		r.keys = append(r.keys, key{k.name, signer})
	} else {
		r.skip(k.name, errors.New("not allowed by PubkeyAcceptedAlgorithms"))
	}
}

func (r *keyring) skip(name string, err error) {
	r.skipped = append(r.skipped, fmt.Sprintf("%s (%s)", name, rootCause(err)))
}

func findKey(keys []key, public ssh.PublicKey) (ssh.Signer, bool) {
	for _, k := range keys {
		if bytes.Equal(k.signer.PublicKey().Marshal(), public.Marshal()) {
			return k.signer, true
		}
	}
	return nil, false
}

func readPublicKey(file string) (ssh.PublicKey, error) {
	content, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	public, _, _, _, err := ssh.ParseAuthorizedKey(content)
	return public, err
}

// isDefaultKey reports whether file is named like the keys that ssh looks for
// unasked. Nobody has all of those.
func isDefaultKey(file string) bool {
	keyType, ok := strings.CutPrefix(filepath.Base(file), "id_")
	return ok && filepath.Base(filepath.Dir(file)) == ".ssh" &&
		slices.Contains([]string{"rsa", "dsa", "ecdsa", "ed25519", "xmss"}, strings.TrimSuffix(keyType, "_sk"))
}
