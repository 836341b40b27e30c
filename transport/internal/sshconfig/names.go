package sshconfig

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/awf/awf/internal/hint"
)

// IsWord reports whether s is read as one word, and not as an option, in the shell
// lines that ssh builds without quoting: ProxyCommand, Match exec, and the command
// that it makes of ProxyJump.
func IsWord(s string) bool {
	if strings.HasPrefix(s, "-") || strings.HasSuffix(s, `\`) {
		return false
	}
	return !strings.ContainsFunc(s, func(r rune) bool {
		return !unicode.IsPrint(r) || strings.ContainsRune(" '\"`$;&|<>(){}*?!#", r)
	})
}

// checkNames refuses a name, given outside a configuration file, that ssh or awf
// might put in a shell line. Older versions of ssh check none of them.
func checkNames(user, host string, flags Flags) error {
	names := []string{user, host, flags.Jump}
	for _, option := range flags.Options {
		keyword, values, _ := parseOption(option) // a bad option is reported when it is applied
		if slices.Contains([]string{"user", "hostname", "hostkeyalias", "proxyjump"}, keyword) {
			names = append(names, values...)
		}
	}
	for _, name := range names {
		for part := range strings.FieldsFuncSeq(name, func(r rune) bool { return strings.ContainsRune(",@/", r) }) {
			if !IsWord(part) {
				return hint.With(fmt.Errorf("%q is not allowed as a user or host name", name),
					`a name that starts with "-", or holds blanks or shell metacharacters, `+
						"can be set only in an SSH configuration file")
			}
		}
	}
	return nil
}
