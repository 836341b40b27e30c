package login

import (
	"cmp"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/awf/awf/internal/text"
)

const (
	byKey        = "publickey"
	byQuestions  = "keyboard-interactive"
	byPassword   = "password"
	byKerberos   = "gssapi-with-mic"
	maxQuestions = 100 // in one login, whatever the server wants
	defaultOrder = byKey + "," + byQuestions + "," + byPassword
)

// authState is what an attempt has tried so far.
type authState struct {
	offered        []key
	passwords      int   // how many passwords were asked for
	rounds         int   // how many keyboard-interactive rounds were started
	questions      int   // how many questions those rounds held
	askedLastRound bool  // the user answered a question in the last round
	prompted       bool  // the user has been involved
	askErr         error // why asking the user failed, which ends the login
}

// nextMethod picks each try itself, because x/crypto would make only one of each
// kind. Keys go one at a time, so that a failure can say which were tried and one
// that cannot sign does not stand in the way of the next.
func (a *attempt) nextMethod(state *ssh.ClientAuthContext) (ssh.AuthMethod, error) {
	if a.askErr != nil {
		return nil, finalError{error: a.askErr}
	}
	if err := a.link.failure(); err != nil {
		return nil, err
	}

	a.enter(authenticating)
	for method := range strings.SplitSeq(cmp.Or(a.host.PreferredAuthentications, defaultOrder), ",") {
		if !slices.Contains(state.AllowedMethods, method) {
			continue
		}
		if method == byKey {
			if next, ok := a.keys.next(len(a.offered)); ok {
				a.offered = append(a.offered, next)
				a.Log.Debug("offering a key", "host", a.host.Name, "key", next.name)
				return ssh.PublicKeys(next.signer), nil
			}
			continue
		}
		// The user is not asked for a secret while OpenSSH could still succeed without one.
		if next := a.nextSecret(method); next != nil && a.leftForOpenSSH(state) == "" {
			return next, nil
		}
	}
	if need := a.leftForOpenSSH(state); need != "" {
		return nil, finalError{error: need}
	}
	return nil, finalError{error: a.refusedError(state)}
}

// leftForOpenSSH names what OpenSSH could still try once our keys have failed, or
// returns "".
func (a *attempt) leftForOpenSSH(state *ssh.ClientAuthContext) NeedsOpenSSH {
	if !a.Fallback {
		return ""
	}
	if a.keys.unsupported != "" && slices.Contains(state.AllowedMethods, byKey) {
		return NeedsOpenSSH("the format of " + a.keys.unsupported)
	}
	// Distributions turn GSSAPIAuthentication on for everybody, so the setting
	// counts only if the user has a ticket.
	if a.host.GSSAPIAuthentication && slices.Contains(state.AllowedMethods, byKerberos) && a.hasKerberosTicket() {
		return "GSSAPI"
	}
	return ""
}

func (a *attempt) hasKerberosTicket() bool {
	return exec.CommandContext(a.ctx, "klist", "-s").Run() == nil
}

// nextSecret returns a try in which the user types something, or nil.
func (a *attempt) nextSecret(method string) ssh.AuthMethod {
	if a.keyChanged || !a.canAsk() {
		return nil
	}

	limit := a.host.NumberOfPasswordPrompts
	// A server that refused a round without asking anything would do so again.
	worthAnotherRound := a.rounds == 0 || a.askedLastRound
	switch {
	case method == byPassword && a.host.PasswordAuthentication && a.passwords < limit:
		return ssh.PasswordCallback(a.askPassword)
	case method == byQuestions && a.host.KbdInteractiveAuthentication && a.rounds < limit && worthAnotherRound:
		a.rounds++
		a.askedLastRound = false
		return ssh.KeyboardInteractive(a.answerQuestions)
	}
	return nil
}

func (a *attempt) askPassword() (password string, err error) {
	question := fmt.Sprintf("%s@%s's password: ", a.host.User, a.host.Name)
	a.passwords++
	if a.passwords > 1 {
		question = "That was refused. " + question
	}
	a.prompted = true
	a.askErr = a.withUser(func() error {
		password, err = a.ask(question, false)
		return err
	})
	return password, a.askErr
}

// answerQuestions puts one round of keyboard-interactive questions to the user.
func (a *attempt) answerQuestions(title, instruction string, questions []string, echoes []bool) ([]string, error) {
	a.questions += max(len(questions), 1)
	if a.questions > maxQuestions {
		a.askErr = fmt.Errorf("the server asked more than %d questions", maxQuestions)
		return nil, a.askErr
	}

	var answers []string
	preface := strings.TrimSpace(title + "\n" + instruction)
	a.prompted = true // even a round without questions may wait for a phone
	a.askErr = a.withUser(func() error {
		if preface != "" {
			a.notice(preface)
		}
		for i, question := range questions {
			// The prefix keeps a server from passing its question off as another's.
			question = fmt.Sprintf("(%s@%s) %s", a.host.User, a.host.Name, text.EscapeLines(question))
			answer, err := a.ask(question, echoes[i])
			if err != nil {
				return err
			}
			answers = append(answers, answer)
			a.askedLastRound = true
		}
		return nil
	})
	return answers, a.askErr
}
