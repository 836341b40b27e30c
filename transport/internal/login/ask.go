package login

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net"

	"golang.org/x/crypto/ssh"

	"github.com/awf/awf/transport/internal/hostkeys"
	"github.com/awf/awf/transport/internal/prompt"
	"github.com/awf/awf/transport/internal/sshconfig"
)

// usersAttention is a lock, because there is one user however many logins run.
var usersAttention = make(chan struct{}, 1)

// withUser runs ask when it is this login's turn, with the clock stopped.
func (a *attempt) withUser(ask func() error) error {
	a.dog.Pause()
	defer a.enter(*a.step.Load())
	select {
	case usersAttention <- struct{}{}:
		defer func() { <-usersAttention }()
	case <-a.ctx.Done():
		return context.Cause(a.ctx)
	}
	a.aside.reveal(a.notice)
	return ask()
}

func (a *attempt) canAsk() bool { return !a.host.BatchMode && (a.Ask != nil || prompt.Available()) }

// ask must be called within withUser.
func (a *attempt) ask(question string, echo bool) (string, error) {
	if a.Ask != nil {
		return a.Ask(a.ctx, a.host.Name, question, echo)
	}
	return prompt.Ask(a.ctx, question, echo)
}

// confirmHostKey lets the user overrule the refusal of an unknown key.
func (a *attempt) confirmHostKey(remote net.Addr, key ssh.PublicKey, refusal error) error {
	confirm := a.Confirm
	if confirm == nil && prompt.Available() {
		confirm = prompt.ConfirmHostKey
	}
	if !errors.Is(refusal, hostkeys.ErrUnknown) || a.host.StrictHostKeyChecking != sshconfig.Ask || a.host.BatchMode || confirm == nil {
		return refusal
	}
	return a.withUser(func() error {
		// Another login may have asked about this host while this one waited.
		if _, err := hostkeys.Load(a.host, a.notice).Check(remote, key); !errors.Is(err, hostkeys.ErrUnknown) {
			return err
		}
		if cert, ok := key.(*ssh.Certificate); ok {
			key = cert.Key
		}
		if accepted, err := confirm(a.ctx, a.host.Name, key.Type(), ssh.FingerprintSHA256(key)); err != nil {
			return fmt.Errorf("%w: %w", refusal, err)
		} else if !accepted {
			return refusal
		}
		a.known.Accept(key)
		return nil
	})
}

var errLocked = errors.New("it needs a passphrase")

// unlock decrypts a key file. An empty passphrase passes on to the next key.
func (a *attempt) unlock(file string, content []byte) (signer ssh.Signer, err error) {
	if signer = a.Pool.unlockedKey(content); signer != nil {
		return signer, nil
	} else if !a.canAsk() {
		return nil, errLocked
	}
	err = a.withUser(func() error {
		if signer = a.Pool.unlockedKey(content); signer != nil {
			return nil
		}
		a.prompted = true
		question := fmt.Sprintf("Passphrase for %s: ", file)
		for range a.host.NumberOfPasswordPrompts {
			passphrase, err := a.ask(question, false)
			if err != nil || passphrase == "" {
				return errLocked
			}
			signer, err = ssh.ParsePrivateKeyWithPassphrase(content, []byte(passphrase))
			if err == nil {
				a.Pool.keepUnlocked(content, signer)
			}
			if !errors.Is(err, x509.IncorrectPasswordError) {
				return err
			}
			question = fmt.Sprintf("That was wrong. Passphrase for %s: ", file)
		}
		return errors.New("the passphrase was wrong")
	})
	return signer, err
}
