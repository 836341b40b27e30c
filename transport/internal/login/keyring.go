package login

import (
	"bytes"
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/awf/awf/transport/internal/hostkeys"
	"github.com/awf/awf/transport/internal/sshconfig"
)

var errRestricted = errors.New("the agent restricts it to certain hosts")

// key is a way to sign, and the name by which errors refer to it.
type key struct {
	name   string
	signer ssh.Signer
}

// keyring holds the keys to offer a host, in order and without repeats:
// servers hang up after a few tries.
type keyring struct {
	keys        []key
	skipped     []string     // what could not be used, and why
	locked      string       // a key file that could not be unlocked
	unsupported string       // a key file in a format that x/crypto cannot read
	encrypted   string       // a key file that would have to be unlocked
	restricted  string       // a key that was left out because it is restricted
	opaque      []*lockedKey // encrypted keys whose public halves are unknown
	unlock      func(file string, content []byte) (ssh.Signer, error)

	accepted        []string // PubkeyAcceptedAlgorithms
	requiredRSASize int
	agent           io.ReadWriteCloser
	agentKeys       []key
	restrictedKeys  []*agent.Key // those of agentKeys that are restricted
	waited          atomic.Bool  // the agent seems to have waited for the user
}

// loadKeyring gathers the configured keys, their certificates, then the rest of
// the agent's. Whatever fails is left out and noted, for another key may do.
func loadKeyring(ctx context.Context, host *sshconfig.Host, limit time.Duration) *keyring {
	r := &keyring{accepted: host.PubkeyAcceptedAlgorithms, requiredRSASize: host.RequiredRSASize}
	if !host.PubkeyAuthentication {
		r.skip("keys", errors.New("PubkeyAuthentication is off"))
		return r
	}
	if host.IdentityAgent != "" {
		if err := r.openAgent(ctx, host.IdentityAgent, limit); err != nil {
			r.skip("the agent", err)
		}
	}
	if len(r.agentKeys) > 0 {
		r.restrictedKeys = restrictedKeys(ctx, host.IdentityAgent, limit)
	}

	var files []key
	for _, file := range host.IdentityFiles {
		if k, ok := r.addKeyFile(file); ok {
			files = append(files, k)
		}
		if len(host.CertificateFiles) == 0 {
			implied := file + "-cert.pub"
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

// addKeyFile adds the key in file, and returns it if its public half is known.
func (r *keyring) addKeyFile(file string) (key, bool) {
	signer, err := r.readKey(file)
	if errors.Is(err, fs.ErrNotExist) && isDefaultKey(file) {
		return key{}, false
	}
	if err != nil {
		r.skip(file, err)
		return key{}, false
	}
	if locked, ok := signer.(*lockedKey); ok && locked.public == nil {
		r.opaque = append(r.opaque, locked)
		return key{}, false
	}

	k := key{name: file, signer: signer}
	r.add(k)
	return k, true
}

// close hangs up on the agent, which interrupts any signing.
func (r *keyring) close() {
	if r.agent != nil {
		_ = r.agent.Close()
	}
}

// openAgent connects to the SSH agent at socket and lists its keys, within limit.
func (r *keyring) openAgent(ctx context.Context, socket string, limit time.Duration) (err error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	if r.agent, err = dialAgent(ctx, socket); err != nil {
		return err
	}

	stop := context.AfterFunc(ctx, r.close)
	signers, err := agent.NewClient(&timedAgent{ReadWriter: r.agent, slow: &r.waited}).Signers()
	if timedOut := !stop(); timedOut {
		return fmt.Errorf("no answer in %v", limit)
	}
	for _, signer := range signers {
		name := "agent key " + ssh.FingerprintSHA256(signer.PublicKey())
		r.agentKeys = append(r.agentKeys, key{name: name, signer: signer})
	}
	return err
}

// readKey returns a signer for a key file. For a key that is encrypted, kept in
// hardware or present only as its public half, it looks in the agent first.
func (r *keyring) readKey(file string) (ssh.Signer, error) {
	content, err := os.ReadFile(file)
	if err == nil {
		var signer ssh.Signer
		signer, err = ssh.ParsePrivateKey(content)
		if err == nil {
			return signer, nil
		}
	}

	// The file cannot sign as it is. Its public half may be inside the encrypted
	// key, be the file itself, or lie beside it.
	var public ssh.PublicKey
	encrypted, isEncrypted := errors.AsType[*ssh.PassphraseMissingError](err)
	if isEncrypted && encrypted.PublicKey != nil {
		public = encrypted.PublicKey
	} else if itself, _, _, _, parseErr := ssh.ParseAuthorizedKey(content); parseErr == nil {
		public = itself
		err = errors.New("a public key that the agent does not hold")
	} else if beside, readErr := readPublicKey(file + ".pub"); readErr == nil {
		public = beside
	}
	if public != nil {
		if signer, ok := findKey(r.agentKeys, public); ok {
			return signer, nil
		}
	}

	if isUnsupportedKey(content, isEncrypted) {
		r.unsupported = file
		return nil, errors.New("only the system's ssh can read its format")
	}
	if isEncrypted {
		r.encrypted = file
		return &lockedKey{ring: r, file: file, content: content, public: public}, nil
	}
	return nil, err
}

// isUnsupportedKey reports whether content, which x/crypto has failed to parse, is
// a private key that no passphrase would let it read. That is so for PKCS #8 with a
// passphrase, which x/crypto does not recognise as encrypted, and for a key that is
// encrypted with one of OpenSSH's AEAD ciphers.
func isUnsupportedKey(content []byte, isEncrypted bool) bool {
	block, _ := pem.Decode(content)
	if block == nil || !strings.HasSuffix(block.Type, "PRIVATE KEY") {
		return false
	}
	// The header names the cipher and then the key derivation function. Only the
	// names of the AEAD ciphers end in @openssh.com.
	header := block.Bytes[:min(len(block.Bytes), 64)]
	return !isEncrypted || bytes.Contains(header, []byte("@openssh.com\x00\x00\x00\x06bcrypt"))
}

// addCertificate adds the certificate in file. Its private key must be among files
// or in the agent.
func (r *keyring) addCertificate(file string, files []key) error {
	public, err := readPublicKey(file)
	if err != nil {
		return err
	}
	cert, ok := public.(*ssh.Certificate)
	if !ok {
		return errors.New("not a certificate")
	}
	if signer, ok := findKey(r.agentKeys, cert); ok {
		r.add(key{name: file, signer: signer})
		return nil
	}

	private, ok := findKey(slices.Concat(files, r.agentKeys), cert.Key)
	if !ok {
		return errors.New("its private key is not available")
	}
	if r.isRestricted(private) {
		r.restricted = file
		return errRestricted
	}
	signer, err := ssh.NewCertSigner(cert, private)
	if err != nil {
		return err
	}
	r.add(key{name: file, signer: signer})
	return nil
}

// add appends k to the keys to offer, unless it is there already or is not allowed.
func (r *keyring) add(k key) {
	if _, repeated := findKey(r.keys, k.signer.PublicKey()); repeated {
		return
	}
	if err := hostkeys.CheckSize(k.signer.PublicKey(), r.requiredRSASize); err != nil {
		r.skip(k.name, err)
		return
	}
	if r.isRestricted(k.signer) {
		r.restricted = k.name
		r.skip(k.name, errRestricted)
		return
	}
	signer, ok := restrict(k.signer, r.accepted)
	if !ok {
		r.skip(k.name, errors.New("not allowed by PubkeyAcceptedAlgorithms"))
		return
	}
	r.keys = append(r.keys, key{name: k.name, signer: signer})
}

// isRestricted reports whether signer is one of the agent's restricted keys. A file that
// holds the same key can sign by itself.
func (r *keyring) isRestricted(signer ssh.Signer) bool {
	inAgent := slices.ContainsFunc(r.agentKeys, func(k key) bool { return k.signer == signer })
	return inAgent && holds(r.restrictedKeys, signer.PublicKey())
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

// isDefaultKey reports whether file is named like the keys that ssh looks for by
// default. Nobody has all of those, so a missing one is not worth a mention.
func isDefaultKey(file string) bool {
	keyType, ok := strings.CutPrefix(filepath.Base(file), "id_")
	return ok && filepath.Base(filepath.Dir(file)) == ".ssh" &&
		slices.Contains([]string{"rsa", "dsa", "ecdsa", "ed25519", "xmss"}, strings.TrimSuffix(keyType, "_sk"))
}
