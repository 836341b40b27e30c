package login

import (
	"slices"
	"strings"

	"github.com/awf/awf/internal/redial"
)

// refusalPhrases are the words of OpenSSH's client for a refused login or host key.
var refusalPhrases = []string{
	"Permission denied (",
	"Too many authentication failures",
	"Authentication failed",
	"Host key verification failed",
	"Bad server host key",
	"Unable to negotiate with",
}

// MarkRefusal returns err, marked by [redial.Refused] if output holds ssh's report of a
// refusal. The output is that of ssh, or of a command that may have run it.
func MarkRefusal(err error, output string) error {
	said := func(phrase string) bool { return strings.Contains(output, phrase) }
	if slices.ContainsFunc(refusalPhrases, said) {
		return redial.Refused(err)
	}
	return err
}
