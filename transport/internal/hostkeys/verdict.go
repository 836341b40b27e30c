package hostkeys

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"

	"golang.org/x/crypto/ssh"

	"github.com/awf/awf/internal/hint"
)

type status int

const (
	unknown status = iota
	known
	changed
	revoked
)

// verdict is what a set of entries says about a key.
type verdict struct {
	status         status
	entry          entry // the line that says so, if changed or revoked
	certificateErr error // why a certificate from a known authority was no use
}

// judge looks key up in entries. A certificate that no authority vouches for is
// judged by the key inside it. If the host has any other key on record, even of
// another type, a new key counts as changed.
func (c *Checker) judge(entries []entry, key ssh.PublicKey) verdict {
	for _, e := range entries {
		if e.marker == markerRevoked && revokes(e.key, key) {
			return verdict{status: revoked, entry: e}
		}
	}
	var v verdict
	cert, isCert := key.(*ssh.Certificate)
	for _, e := range entries {
		switch {
		case e.marker == markerAuthority && isCert && sameKey(e.key, cert.SignatureKey):
			v.certificateErr = c.checkCertificate(cert)
			if v.certificateErr == nil {
				return verdict{status: known}
			}
		case e.marker == "" && sameKey(e.key, plainKey(key)):
			return verdict{status: known}
		case e.marker == "":
			v.status = changed
			v.entry = e
		}
	}
	return v
}

// revokes reports whether banned is key, or the authority that certified it.
func revokes(banned, key ssh.PublicKey) bool {
	cert, isCert := key.(*ssh.Certificate)
	return sameKey(plainKey(banned), plainKey(key)) || isCert && sameKey(banned, cert.SignatureKey)
}

func (c *Checker) checkCertificate(cert *ssh.Certificate) error {
	allowed := c.host.CASignatureAlgorithms
	switch {
	case cert.CertType != ssh.HostCert:
		return errors.New("it is not a host certificate")
	case len(allowed) > 0 && !slices.Contains(allowed, cert.Signature.Format):
		return fmt.Errorf("CASignatureAlgorithms does not allow %q", cert.Signature.Format)
	}
	return new(ssh.CertChecker).CheckCert(c.bareName, cert)
}

// checkRevocationList refuses a key that a RevokedHostKeys file lists. Like
// OpenSSH, it refuses every key if it cannot read that file.
func checkRevocationList(file string, key ssh.PublicKey) error {
	list, err := os.ReadFile(file)
	if err != nil {
		return fmt.Errorf("cannot read RevokedHostKeys: %w", err)
	}
	if bytes.HasPrefix(list, []byte("SSHKRL")) {
		return hint.With(fmt.Errorf("RevokedHostKeys %s is a binary revocation list, which awf cannot read", file),
			"name a file that lists the revoked public keys, one a line")
	}
	for line := range bytes.Lines(list) {
		if banned, _, _, _, err := ssh.ParseAuthorizedKey(line); err == nil && revokes(banned, key) {
			return revokedError(plainKey(key), file)
		}
	}
	return nil
}
