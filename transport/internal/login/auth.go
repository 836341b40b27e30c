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
	offered           []key
	rounds, passwords int
	questions         int
	askedLastRound    bool
	prompted          bool
	askErr            error
}

// nextMethod picks each try itself, because x/crypto would make only one of each
// kind. Keys go one at a time, so that a failure can say which were tried and one
// that cannot sign does not stand in the way of the next.
func (a *attempt) nextMethod(state *ssh.ClientAuthContext) (ssh.AuthMethod, error) {
	if a.askErr != nil {
		return nil, final{a.askErr}
	} else if err := a.link.failure(); err != nil {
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
		} else if next := a.nextSecret(method); next != nil && a.beyondUs(state) == "" {
			return next, nil
		}
	}
	if need := a.beyondUs(state); need != "" {
		return nil, final{need}
	}
	return nil, final{a.refusedError(state)}
}

// beyondUs names what OpenSSH could still try once our keys have failed.
func (a *attempt) beyondUs(state *ssh.ClientAuthContext) NeedsOpenSSH {
	switch {
	case !a.Fallback:
	case a.keys.foreign != "" && slices.Contains(state.AllowedMethods, byKey):
		return NeedsOpenSSH("the format of " + a.keys.foreign)
	// Distributions turn GSSAPIAuthentication on for everybody, so it takes a ticket too.
	case a.host.GSSAPIAuthentication && slices.Contains(state.AllowedMethods, byKerberos) && exec.CommandContext(a.ctx, "klist", "-s").Run() == nil:
		return "GSSAPI"
	}
	return ""
}

// nextSecret returns a try in which the user types something, or nil.
func (a *attempt) nextSecret(method string) ssh.AuthMethod {
	limit := a.host.NumberOfPasswordPrompts
	switch {
	case a.suspect || !a.canAsk():
	case method == byPassword && a.host.PasswordAuthentication && a.passwords < limit:
		return ssh.PasswordCallback(a.askPassword)
	// A server that refused without a question will do so again.
	case method == byQuestions && a.host.KbdInteractiveAuthentication && a.rounds < limit && (a.rounds == 0 || a.askedLastRound):
		a.rounds++
		a.askedLastRound = false
		return ssh.KeyboardInteractive(a.answerQuestions)
	}
	return nil
}

func (a *attempt) askPassword() (password string, err error) {
	question := fmt.Sprintf("%s@%s's password: ", a.host.User, a.host.Name)
	if a.passwords++; a.passwords > 1 {
		question = "That was refused. " + question
	}
	a.prompted = true
	a.askErr = a.withUser(func() error {
		password, err = a.ask(question, false)
		return err
	})
	return password, a.askErr
}

func (a *attempt) answerQuestions(title, instruction string, questions []string, echoes []bool) (answers []string, err error) {
	if a.questions += max(len(questions), 1); a.questions > maxQuestions {
		a.askErr = fmt.Errorf("the server asked more than %d questions", maxQuestions)
		return nil, a.askErr
	}
	preface := strings.TrimSpace(title + "\n" + instruction)
	a.prompted = true // even a round without questions may wait for a phone
	a.askErr = a.withUser(func() error {
		if preface != "" {
			a.notice(preface)
		}
		for i, question := range questions {
			// The prefix keeps a server from passing its question off as another's.
			answer, err := a.ask(fmt.Sprintf("(%s@%s) %s", a.host.User, a.host.Name, text.EscapeLines(question)), echoes[i])
			if err != nil {
				return err
			}
			answers, a.askedLastRound = append(answers, answer), true
		}
		return nil
	})
	return answers, a.askErr
}
