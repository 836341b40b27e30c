package ignore

import (
	"errors"
	"fmt"
	"strings"
)

// namedClasses holds the first and last byte of each range in a class.
var namedClasses = map[string]string{
	"alnum": "09AZaz", "alpha": "AZaz", "blank": "\t\t  ", "cntrl": "\x00\x1f\x7f\x7f",
	"digit": "09", "graph": "!~", "lower": "az", "print": " ~",
	"punct": "!/:@[`{~", "space": "\t\n\r\r  ", "upper": "AZ", "xdigit": "09AFaf",
}

// parseClass reads what follows a "[", up to and including its "]".
func parseClass(s string) (class token, rest string, err error) {
	negated := strings.HasPrefix(s, "!") || strings.HasPrefix(s, "^")
	if negated {
		s = s[1:]
	}
	// A "]" that comes first is a member.
	for first := true; first || !strings.HasPrefix(s, "]"); first = false {
		if s == "" {
			return token{}, "", errors.New(`a [ is not closed; write \[ for the character`)
		}
		if s, err = class.addMember(s); err != nil {
			return token{}, "", err
		}
	}
	if negated {
		for i, bits := range class.set {
			class.set[i] = ^bits
		}
	}
	return class, s[1:], nil
}

// addMember takes a byte, a range or a named class from the start of s.
func (t *token) addMember(s string) (rest string, err error) {
	member, rest, closed := strings.Cut(s, "]")
	if closed && len(member) > 2 && strings.HasPrefix(member, "[:") && strings.HasSuffix(member, ":") {
		ranges, known := namedClasses[member[2:len(member)-1]]
		if !known {
			return "", fmt.Errorf("there is no class %s]", member)
		}
		for ; ranges != ""; ranges = ranges[2:] {
			t.add(ranges[0], ranges[1])
		}
		return rest, nil
	}
	first, rest, err := parseByte(s)
	last := first
	if len(rest) > 1 && rest[0] == '-' && rest[1] != ']' {
		last, rest, err = parseByte(rest[1:])
	}
	t.add(first, max(first, last))
	return rest, err
}
