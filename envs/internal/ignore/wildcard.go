package ignore

import (
	"errors"
	"strings"
)

// Git's wildcards are not those of the glob libraries: they match bytes rather
// than characters, know classes such as [:digit:], and have no braces.

// segment is the part of a pattern between two slashes.
type segment struct {
	tokens []token
	// anyDepth marks "**".
	anyDepth bool
}

// token matches one byte of its set, or as a star any run of bytes.
type token struct {
	set  [4]uint64
	star bool
}

func (t *token) has(b byte) bool { return t.set[b/64]&(1<<(b%64)) != 0 }

func (t *token) add(first, last byte) {
	for b := int(first); b <= int(last); b++ {
		t.set[b/64] |= 1 << (b % 64)
	}
}

func (s *segment) matches(name string) bool {
	return matchWithStars(len(s.tokens), len(name),
		func(p int) bool { return s.tokens[p].star },
		func(p, i int) bool { return s.tokens[p].has(name[i]) })
}

func matchPath(segments []segment, names []string) bool {
	return matchWithStars(len(segments), len(names),
		func(p int) bool { return segments[p].anyDepth },
		func(p, i int) bool { return segments[p].matches(names[i]) })
}

// matchWithStars matches a pattern's parts against items: a star takes any run of
// them, and another part one that it accepts. Going back only to the latest star
// is enough, so no pattern takes exponential time.
func matchWithStars(parts, items int, isStar func(part int) bool, accepts func(part, item int) bool) bool {
	part, star, afterStar := 0, -1, 0
	for item := 0; item < items; {
		switch {
		case part < parts && isStar(part):
			star, afterStar = part, item
			part++
		case part < parts && accepts(part, item):
			part++
			item++
		case star >= 0:
			afterStar++
			part, item = star+1, afterStar
		default:
			return false
		}
	}
	for part < parts && isStar(part) {
		part++
	}
	return part == parts
}

func parseSegments(pattern string) (segments []segment, err error) {
	var tokens []token
	endSegment := func() {
		anyDepth := len(tokens) > 1
		for _, t := range tokens {
			anyDepth = anyDepth && t.star
		}
		segments = append(segments, segment{tokens: tokens, anyDepth: anyDepth})
		tokens = nil
	}
	for pattern != "" {
		var t token
		switch pattern[0] {
		case '*':
			t.star = true
			pattern = pattern[1:]
		case '?':
			t.add(0, 255)
			pattern = pattern[1:]
		case '[':
			if t, pattern, err = parseClass(pattern[1:]); err != nil {
				return nil, err
			}
		default:
			var b byte
			if b, pattern, err = parseByte(pattern); err != nil {
				return nil, err
			}
			if b == '/' {
				endSegment()
				continue
			}
			t.add(b, b)
		}
		tokens = append(tokens, t)
	}
	endSegment()
	return segments, nil
}

// parseByte takes one byte, which may be escaped, from a string that is not empty.
func parseByte(s string) (b byte, rest string, err error) {
	s = strings.TrimPrefix(s, `\`)
	if s == "" {
		return 0, "", errors.New(`it ends in a backslash; write \\ for one`)
	}
	return s[0], s[1:], nil
}
