package text

import (
	"errors"
	"strings"
)

// Split splits a line into words as a POSIX shell would, by blanks, quotes and
// backslashes. It expands nothing.
func Split(line string) (words []string, err error) {
	var word strings.Builder
	var quote byte
	inWord := false
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case quote != 0 && c == quote:
			quote = 0
		case c == '\\' && i+1 < len(line) && canEscape(quote, line[i+1]):
			i++
			word.WriteByte(line[i])
			inWord = true
		case quote == 0 && (c == '\'' || c == '"'):
			quote = c
			inWord = true
		case quote == 0 && strings.IndexByte(" \t\r\n", c) >= 0:
			if inWord {
				words = append(words, word.String())
			}
			word.Reset()
			inWord = false
		default:
			word.WriteByte(c)
			inWord = true
		}
	}
	if quote != 0 {
		return nil, errors.New("a quote is not closed")
	}
	if inWord {
		words = append(words, word.String())
	}
	return words, nil
}

// canEscape reports whether a backslash escapes c inside the given kind of quotes,
// which is 0 outside any.
func canEscape(quote, c byte) bool {
	switch quote {
	case '\'':
		return false
	case '"':
		return strings.IndexByte("\"\\$`", c) >= 0
	}
	return true
}
