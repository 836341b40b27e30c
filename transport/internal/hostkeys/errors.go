package hostkeys

import (
	"errors"
	"fmt"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/text"
)

// The reasons for which Check refuses a key.
var (
	ErrUnknown = errors.New("unknown host key")
	ErrChanged = errors.New("host key has changed")
	ErrRevoked = errors.New("host key is revoked")
	ErrShort   = errors.New("host key is too short")
)

func (c *Checker) unknownError(key ssh.PublicKey, certificateErr error) error {
	err := fmt.Errorf("%w %s", ErrUnknown, describe(key))
	if certificateErr != nil {
		reason := strings.TrimPrefix(certificateErr.Error(), "ssh: ")
		err = fmt.Errorf("%w, and its certificate is invalid: %s", err, text.Escape(reason))
	}
	return hint.With(err,
		"if that is the host's fingerprint, record it by running again with -o StrictHostKeyChecking=accept-new")
}

func (c *Checker) changedError(key ssh.PublicKey, recorded entry) error {
	return hint.With(
		fmt.Errorf("%w: it is now %s, which is not the key at %s", ErrChanged, describe(key), recorded.place()),
		"someone may be intercepting the connection; if you know that the key was replaced, forget the old one: %s",
		text.Quote("ssh-keygen", "-f", recorded.file, "-R", c.name))
}

func revokedError(key ssh.PublicKey, place string) error {
	return hint.With(fmt.Errorf("%w: %s, by %s", ErrRevoked, describe(key), place),
		"the key may have been stolen; ask the host's administrator to replace it")
}

func shortError(reason error) error {
	return hint.With(fmt.Errorf("%w: %w", ErrShort, reason),
		"ask the host's administrator for a longer key, or choose another of its keys with -o HostKeyAlgorithms=NAME")
}

func describe(key ssh.PublicKey) string { return key.Type() + " " + ssh.FingerprintSHA256(key) }

func (e entry) place() string { return fmt.Sprintf("%s:%d", e.file, e.line) }
