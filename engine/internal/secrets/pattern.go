package secrets

import (
	"fmt"
	"regexp"
	"strings"
	"unicode/utf16"
)

// A pattern matches one secret as a shell, JSON, Starlark, Go or a URL would quote it, once
// or several times over. All of those leave ASCII letters and digits as they are.
type pattern struct {
	// word is the secret's longest run of letters and digits. Looking for it first keeps
	// the slow expression away from nearly all text.
	word       string
	expression *regexp.Regexp
}

func compile(secret string) pattern {
	var p pattern
	for word := range strings.FieldsFuncSeq(secret, func(r rune) bool { return !isPlain(r) }) {
		if len(word) > len(p.word) {
			p.word = word
		}
	}

	var expression strings.Builder
	for _, r := range secret {
		if isPlain(r) {
			expression.WriteRune(r)
		} else {
			expression.WriteString("(?:" + strings.Join(spellings(r), "|") + ")")
		}
	}
	p.expression = regexp.MustCompile(expression.String())
	return p
}

func (p pattern) find(text string) [][]int {
	if !strings.Contains(text, p.word) {
		return nil
	}
	return p.expression.FindAllStringIndex(text, -1)
}

func isPlain(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}

// escapeLetters holds the characters that are written as a backslash and a letter.
var escapeLetters = map[rune]string{
	'\a': "a", '\b': "b", '\f': "f", '\n': "n", '\r': "r", '\t': "t", '\v': "v", '\x1b': "[eE]",
}

// spellings returns expressions for the ways to write r. Each further round of quoting
// adds backslashes, so any number of them is accepted.
func spellings(r rune) []string {
	var bytes, units string
	for _, b := range []byte(string(r)) {
		bytes += fmt.Sprintf(`(?:\\+x%02[1]x|\\+%03[1]o|%%(?:25)*%02[1]x)`, b)
	}
	for _, unit := range utf16.AppendRune(nil, r) {
		units += fmt.Sprintf(`\\+u%04x`, unit)
	}
	all := []string{fmt.Sprintf(`(?i:%s|%s|\\+u%08x)`, bytes, units, r)}

	if letter, ok := escapeLetters[r]; ok {
		all = append(all, `\\+`+letter)
	}
	switch r {
	case '\'', '"':
		// A shell leaves its quotes to write one, as in '\'' and '"'"'.
		return append(all, `(?:['"\\]|\\u0022)*['"]`)
	case '\n':
		all = append(all, `\r\n`, `\\+r\\+n`) // A terminal adds the carriage return.
	case ' ':
		all = append(all, `\+`)
	}
	return append(all, `\\*`+regexp.QuoteMeta(string(r)))
}
