package login

import (
	"crypto/x509"
	"errors"
	"fmt"
	"net"

	"golang.org/x/crypto/ssh"

	"github.com/awf/awf/transport/internal/hostkeys"
	"github.com/awf/awf/transport/internal/prompt"
	"github.com/awf/awf/transport/internal/sshconfig"
)

// withUser runs ask when it is this login's turn to ask the user. The time limit of
// the current step is suspended meanwhile, and starts anew afterwards.
func (a *attempt) withUser(ask func() error) error {
	a.watchdog.Pause()
	defer a.enter(*a.step.Load())

	unlock, err := prompt.Lock(a.ctx)
	if err != nil {
		return err
	}
	defer unlock()

	a.banner.show(a.notice)
	return ask()
}

func (a *attempt) canAsk() bool { return !a.host.BatchMode && (a.Ask != nil || prompt.Available()) }

// ask puts one question to the user. It must be called within withUser.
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
	mayAsk := a.host.StrictHostKeyChecking == sshconfig.Ask && !a.host.BatchMode && confirm != nil
	if !mayAsk || !errors.Is(refusal, hostkeys.ErrUnknown) {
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
		accepted, err := confirm(a.ctx, a.host.Name, key.Type(), ssh.FingerprintSHA256(key))
		if err != nil {
			return fmt.Errorf("%w: %w", refusal, err)
		}
		if !accepted {
			return refusal
		}
		recorded := a.known.Accept(key)
		if !recorded {
			a.prompted = true // a second login would ask again
		}
		return nil
	})
}

var errLocked = errors.New("it needs a passphrase")

// unlock decrypts a key file, and keeps the result in the pool.
func (a *attempt) unlock(file string, content []byte) (ssh.Signer, error) {
	signer := a.Pool.unlockedKey(content)
	if signer != nil {
		return signer, nil
	}
	if !a.canAsk() {
		return nil, errLocked
	}

	err := a.withUser(func() (err error) {
		// Another login may have unlocked the key while this one waited.
		signer = a.Pool.unlockedKey(content)
		if signer != nil {
			return nil
		}
		signer, err = a.askPassphrase(file, content)
		if err != nil {
			return err
		}
		a.Pool.keepUnlocked(content, signer)
		return nil
	})
	return signer, err
}

// askPassphrase asks until a passphrase decrypts content or the tries run out. An
// empty passphrase gives up on this key. It must be called within withUser.
func (a *attempt) askPassphrase(file string, content []byte) (ssh.Signer, error) {
	a.prompted = true
	question := fmt.Sprintf("Passphrase for %s: ", file)
	for range a.host.NumberOfPasswordPrompts {
		passphrase, err := a.ask(question, false)
		if err != nil || passphrase == "" {
			return nil, errLocked
		}
		signer, err := ssh.ParsePrivateKeyWithPassphrase(content, []byte(passphrase))
		if !errors.Is(err, x509.IncorrectPasswordError) {
			return signer, err
		}
		question = fmt.Sprintf("That was wrong. Passphrase for %s: ", file)
	}
	return nil, errors.New("the passphrase was wrong")
}
