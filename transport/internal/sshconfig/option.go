package sshconfig

import (
	"errors"
	"path"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
)

// parseOption splits the value of a -o flag into a lower-case keyword and its arguments.
func parseOption(option string) (keyword string, values []string, err error) {
	option = strings.TrimSpace(option)
	end := strings.IndexAny(option, "= \t")
	if end <= 0 {
		return "", nil, errors.New("it needs a name and a value")
	}
	keyword = strings.ToLower(option[:end])
	rest := strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(option[end:]), "="))
	switch {
	case rest == "":
		return "", nil, errors.New("it has no value")
	case strings.HasSuffix(keyword, "command"):
		return keyword, []string{rest}, nil
	}
	values, err = splitWords(rest)
	return keyword, values, err
}

// splitWords splits at blanks, minding quotes and backslashes.
func splitWords(line string) ([]string, error) {
	var words []string
	var word []byte
	var quote byte
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == '\\' && i+1 < len(line) && strings.IndexByte(`\"' `, line[i+1]) >= 0:
			i++
			word = append(word, line[i])
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		case quote != 0 || (c != ' ' && c != '\t'):
			word = append(word, c)
		case len(word) > 0:
			words = append(words, string(word))
			word = nil
		}
	}
	if quote != 0 {
		return nil, errors.New("a quote is not closed")
	}
	return append(words, string(word)), nil
}

// defaultAlgorithms returns, by keyword, the lists to use where ssh gives none.
func defaultAlgorithms() map[string][]string {
	plain := []string{
		ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521,
		ssh.KeyAlgoSKED25519, ssh.KeyAlgoSKECDSA256, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256,
	}
	keys := append([]string{
		ssh.CertAlgoED25519v01, ssh.CertAlgoECDSA256v01, ssh.CertAlgoECDSA384v01, ssh.CertAlgoECDSA521v01,
		ssh.CertAlgoSKED25519v01, ssh.CertAlgoSKECDSA256v01, ssh.CertAlgoRSASHA512v01, ssh.CertAlgoRSASHA256v01,
	}, plain...)
	supported := ssh.SupportedAlgorithms()
	return map[string][]string{
		"ciphers":                  supported.Ciphers,
		"kexalgorithms":            supported.KeyExchanges,
		"macs":                     {ssh.HMACSHA256ETM, ssh.HMACSHA512ETM, ssh.HMACSHA256, ssh.HMACSHA512},
		"hostkeyalgorithms":        keys,
		"pubkeyacceptedalgorithms": keys,
		"casignaturealgorithms":    plain,
	}
}

// editAlgorithms applies an option's value to a default list. A leading + appends
// to the list, ^ prepends and - removes; any other value replaces it.
func editAlgorithms(defaults []string, value string) []string {
	if value == "" {
		return defaults
	}
	names := algorithmsIn(value)
	switch value[0] {
	case '+':
		return slices.Concat(defaults, names)
	case '^':
		return slices.Concat(names, defaults)
	case '-':
		return slices.DeleteFunc(slices.Clone(defaults), func(algorithm string) bool {
			return matchesAny(names, algorithm)
		})
	}
	return names
}

// matchesAny reports whether name matches one of the patterns. A malformed pattern
// matches nothing.
func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched
	})
}
