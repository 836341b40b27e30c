package login

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/crypto/ssh"

	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/redial"
	"github.com/awf/awf/internal/text"
	"github.com/awf/awf/transport/internal/sshconfig"
)

// ErrUnresolved reports a host's name for which no address was found.
var ErrUnresolved = errors.New("cannot resolve")

// maxNamed is how many keys an error names.
const maxNamed = 8

// UnresolvedError says that a name has no address, and why. Both must be safe to print.
func UnresolvedError(name, reason string) error {
	return hint.With(fmt.Errorf("%w %s: %s", ErrUnresolved, name, reason),
		"check the name's spelling, or give its address as HostName in your SSH configuration")
}

func unreachableError(host *sshconfig.Host, err error) error {
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		return UnresolvedError(text.Escape(host.HostName), dns.Err)
	}
	err = fmt.Errorf("cannot connect to %s: %w", text.Escape(host.Addr()), rootCause(err))
	return hint.With(err, "%s", unreachableAdvice(runtime.GOOS, host.Port, err))
}

// unreachableAdvice returns the likeliest fix for a connection that failed on the system goos.
func unreachableAdvice(goos string, port int, err error) string {
	if goos == "darwin" && errors.Is(err, syscall.EHOSTUNREACH) {
		return "check that the host is up; if it is on your own network, allow the app that runs awf in " +
			"System Settings > Privacy & Security > Local Network, or try --ssh openssh"
	}
	return fmt.Sprintf("check that the host is up and that its SSH server listens on port %d (-p names another)", port)
}

// explain turns the error of a failed handshake into one for the user. It marks as
// a refusal each failure that another login would only repeat.
func (a *attempt) explain(err error) error {
	if worded, ok := errors.AsType[finalError](err); ok {
		if need, ok := errors.AsType[NeedsOpenSSH](worded.error); ok {
			return need
		}
		return redial.Refused(worded.error)
	}
	if mismatch, ok := errors.AsType[*ssh.AlgorithmNegotiationError](err); ok {
		// ssh has algorithms that x/crypto lacks, and a user may have added SHA-1.
		configured := slices.Concat(a.host.KexAlgorithms, a.host.Ciphers, a.host.MACs, a.host.HostKeyAlgorithms)
		for _, offered := range mismatch.RequestedAlgorithms {
			if a.Fallback && slices.Contains(configured, offered) {
				return NeedsOpenSSH(offered)
			}
		}
		return redial.Refused(mismatchError(mismatch))
	}

	step := *a.step.Load()
	said := text.Escape(cmp.Or(a.link.firstLine(), a.banner.String()))
	reason := text.Escape(rootCause(err).Error())
	switch {
	case isDisconnect(err) && len(a.offered) > 0:
		err = fmt.Errorf("the server ended the login as %s (%s); tried %s", a.host.User, reason, keyNames(a.offered))
		return hint.With(redial.Refused(err), "offer only the right key, with -i FILE -o IdentitiesOnly=yes")
	case isDisconnect(err) || a.link.failure() == nil:
		if a.link.firstLine() != "" {
			reason = fmt.Sprintf("it said %q", a.link.firstLine())
		}
		err = fmt.Errorf("SSH failed while waiting for %s: %s", step, reason)
		if step != greeting {
			err = redial.Refused(err)
		}
		return hint.With(err, "check that an SSH server listens on port %d, and what its log says", a.host.Port)
	case step == authenticating:
		err = errors.New("the connection was lost while authenticating")
		if len(a.offered)+a.passwords+a.rounds > 1 {
			// Some servers hang up without a word once they have refused a few tries.
			err = redial.Refused(err)
		}
		return hint.With(err, "the server's log may say why")
	case a.host.ProxyCommand != "":
		err = fmt.Errorf("the ProxyCommand ended while waiting for %s: %s", step, cmp.Or(said, "it said nothing"))
		err = MarkRefusal(err, a.banner.all())
		return hint.With(err, "this should print an SSH greeting: %s", text.Escape(a.host.ProxyCommand))
	}
	err = fmt.Errorf("%w before %s", errDropped, step)
	if said != "" {
		err = fmt.Errorf("%w; it said: %s", err, said)
	}
	if step == greeting && soundsBusy(a.link.firstLine()) {
		err = Busy(err, a.host)
	}
	return hint.With(err,
		"it may be too busy (MaxStartups) or be barring this address, or port %d may not be SSH", a.host.Port)
}

// soundsBusy reports whether line is what some version of sshd says as it turns a client away.
func soundsBusy(line string) bool {
	return line == "" || line == "Exceeded MaxStartups" || line == "Not allowed at this time"
}

func mismatchError(mismatch *ssh.AlgorithmNegotiationError) error {
	keyword := "KexAlgorithms"
	switch what := mismatch.What; {
	case strings.Contains(what, "host key"):
		keyword = "HostKeyAlgorithms"
	case strings.Contains(what, "cipher"):
		keyword = "Ciphers"
	case strings.Contains(what, "MAC"):
		keyword = "MACs"
	}
	return hint.With(
		fmt.Errorf("no %s algorithm in common: the server offers %s",
			mismatch.What, text.Escape(strings.Join(mismatch.RequestedAlgorithms, ","))),
		"if you trust one of those, allow it with -o %s=NAME", keyword)
}

// isDisconnect reports whether the server sent SSH_MSG_DISCONNECT. It goes by the
// text, because x/crypto does not export the error's type.
func isDisconnect(err error) bool { return strings.Contains(err.Error(), "ssh: disconnect, reason") }

// refusedError says what was tried, once nothing is left to try.
func (a *attempt) refusedError(state *ssh.ClientAuthContext) error {
	takes := func(method string) bool { return slices.Contains(state.AllowedMethods, method) }
	methods := strings.Join(state.AllowedMethods, " or ")
	var parts []string
	switch {
	case len(state.PartialSuccessMethods) > 0:
		accepted := strings.Join(state.PartialSuccessMethods, " and ")
		parts = append(parts, "the server accepted "+accepted+" but also wants "+methods)
	case !takes(byKey):
		parts = append(parts, "the server takes no keys, only "+methods)
	case len(a.offered) == 0:
		parts = append(parts, "there is no key to offer")
	default:
		parts = append(parts, "tried "+keyNames(a.offered))
	}
	typed := a.passwords > 0 || a.askedLastRound
	if typed {
		parts = append(parts, "what you typed was refused")
	}
	if takes(byKey) && len(a.keys.skipped) > 0 {
		parts = append(parts, "could not use "+strings.Join(a.keys.skipped, ", "))
	}

	err := errors.New(text.Escape("permission denied for " + a.host.User + ": " + strings.Join(parts, "; ")))
	return hint.With(err, "%s", a.refusalAdvice(typed, takes(byKey), takes(byPassword) || takes(byQuestions)))
}

// refusalAdvice returns the likeliest fix for a refused login, given whether the
// user typed a secret and which kinds of authentication the server takes.
func (a *attempt) refusalAdvice(typed, takesKey, takesSecret bool) string {
	const (
		checkKey = "check the user name, " +
			"then name the right key with -i FILE or add yours to the host's authorized_keys"
		cannotAsk = "a password needs a terminal or SSH_ASKPASS, and BatchMode off"
	)
	switch {
	case typed:
		return "check the user name and the password"
	case a.keys.restricted != "":
		return "only the system's ssh can use a key from ssh-add -h: install it, and leave out --ssh native"
	case strings.HasPrefix(a.keys.locked, "-"):
		return "give the key to your agent: " + text.Quote("ssh-add", "./"+a.keys.locked)
	case a.keys.locked != "":
		return "give the key to your agent: " + text.Quote("ssh-add", a.keys.locked)
	case takesSecret && a.keyChanged:
		return "no password goes to a host whose key has changed: correct known_hosts first"
	case takesSecret && !a.canAsk() && takesKey:
		return checkKey + "; " + cannotAsk
	case takesSecret && !a.canAsk():
		return cannotAsk
	case !takesKey:
		return "allow one of those in your SSH configuration, or try --ssh openssh"
	}
	return checkKey
}

func keyNames(keys []key) string {
	var names []string
	for _, k := range keys[:min(len(keys), maxNamed)] {
		names = append(names, k.name)
	}
	if len(keys) > maxNamed {
		names = append(names, fmt.Sprintf("and %d more", len(keys)-maxNamed))
	}
	return strings.Join(names, ", ")
}

// rootCause returns the innermost error, without the wrapping that would repeat
// what the caller's own text says.
func rootCause(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}
