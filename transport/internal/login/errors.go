package login

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/text"
	"github.com/awf/awf/transport/internal/sshconfig"
)

// errDropped is the one failure worth another try: no key has been offered yet.
var errDropped = errors.New("the server closed the connection")

// maxNamed is how many keys a message names.
const maxNamed = 8

func unreachableError(host *sshconfig.Host, err error) error {
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		return hint.With(fmt.Errorf("cannot resolve %s: %s", text.Escape(host.HostName), dns.Err),
			"check the name's spelling, or give its address as HostName in your SSH configuration")
	}
	return hint.With(fmt.Errorf("cannot connect to %s: %w", text.Escape(host.Addr()), rootCause(err)),
		"check that the host is up and that its SSH server listens on port %d (-p names another)", host.Port)
}

// explain turns a failed handshake into a message for the user.
func (a *attempt) explain(err error) error {
	if worded, ok := errors.AsType[final](err); ok {
		return worded.error
	}
	if mismatch, ok := errors.AsType[*ssh.AlgorithmNegotiationError](err); ok {
		return mismatchError(mismatch)
	}
	stage, said := a.watch.stage(), text.Escape(a.link.said())
	reason := text.Escape(rootCause(err).Error())
	switch {
	case isDisconnect(err) && len(a.offered) > 0:
		return hint.With(fmt.Errorf("the server ended the login as %s (%s); tried %s", a.host.User, reason, names(a.offered)),
			"offer only the right key, with -i FILE -o IdentitiesOnly=yes")
	case isDisconnect(err) || a.link.failure() == nil:
		if said != "" {
			reason = fmt.Sprintf("it said %q", a.link.said())
		}
		return hint.With(fmt.Errorf("SSH failed while %s: %s", stage, reason),
			"check that an SSH server listens on port %d, and what its log says", a.host.Port)
	case stage == authenticating:
		return hint.With(errors.New("the connection was lost while authenticating"), "the server's log may say why")
	}
	err = fmt.Errorf("%w while %s", errDropped, stage)
	if said != "" {
		err = fmt.Errorf("%w; it said: %s", err, said)
	}
	return hint.With(err, "it may be too busy (MaxStartups) or be barring this address, or port %d may not be SSH", a.host.Port)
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
		fmt.Errorf("no %s algorithm in common: the server offers %s", mismatch.What, text.Escape(strings.Join(mismatch.RequestedAlgorithms, ","))),
		"if you trust one of those, allow it with -o %s=NAME", keyword)
}

// refusedError says what was tried, once nothing is left to try.
func (a *attempt) refusedError(state *ssh.ClientAuthContext) error {
	takesKeys := slices.Contains(state.AllowedMethods, "publickey")
	methods := strings.Join(state.AllowedMethods, " or ")
	var what string
	switch {
	case len(state.PartialSuccessMethods) > 0:
		what = "the server accepted a key but also wants " + methods
	case !takesKeys:
		what = "the server takes no keys, only " + methods
	case len(a.offered) == 0:
		what = "there is no key to offer"
	default:
		what = "tried " + names(a.offered)
	}
	if takesKeys && len(a.keys.skipped) > 0 {
		what += "; could not use " + strings.Join(a.keys.skipped, ", ")
	}
	advice := "check the user name, then name the right key with -i FILE or add yours to the host's authorized_keys"
	switch {
	case !takesKeys:
		advice = "awf logs in with keys alone: ask the host's administrator to allow that"
	case a.keys.locked != "":
		advice = "give the key to your agent: " + text.Quote("ssh-add", a.keys.locked)
	}
	return hint.With(errors.New(text.Escape("permission denied for "+a.host.User+": "+what)), "%s", advice)
}

func names(keys []key) string {
	var names []string
	for _, k := range keys[:min(len(keys), maxNamed)] {
		names = append(names, k.name)
	}
	if len(keys) > maxNamed {
		names = append(names, fmt.Sprintf("and %d more", len(keys)-maxNamed))
	}
	return strings.Join(names, ", ")
}

// rootCause strips the wrapping that repeats what a message already says.
func rootCause(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}
