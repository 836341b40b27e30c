package grep

import (
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxNeedles bounds the passes over each chunk.
const maxNeedles = 16

// needlesOf returns texts such that every match of re contains at least one, apart from
// the case of ASCII letters where re ignores it. At worst it returns the empty text.
func needlesOf(re *syntax.Regexp) []string {
	best := []string{""}
	consider := func(needles ...string) {
		if shortest(needles) > shortest(best) && len(needles) <= maxNeedles {
			best = needles
		}
	}
	switch re.Op {
	case syntax.OpLiteral:
		// RuneError also matches bytes that are not UTF-8.
		unfit := func(r rune) bool { return r == utf8.RuneError || ignoresCase(re) && foldsBeyondASCII(r) }
		for run := range strings.FieldsFuncSeq(string(re.Rune), unfit) {
			consider(run)
		}
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		for _, part := range re.Sub {
			consider(needlesOf(part)...)
		}
	case syntax.OpRepeat:
		if re.Min > 0 {
			consider(needlesOf(re.Sub[0])...)
		}
	case syntax.OpAlternate:
		var all []string
		for _, choice := range re.Sub {
			all = append(all, needlesOf(choice)...)
		}
		consider(all...)
	}
	return best
}

func shortest(needles []string) int {
	return len(slices.MinFunc(needles, func(a, b string) int { return len(a) - len(b) }))
}

// foldsBeyondASCII is true of "é", and also of "k", which matches the Kelvin sign.
func foldsBeyondASCII(r rune) bool {
	for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
		if max(r, other) >= utf8.RuneSelf {
			return true
		}
	}
	return false
}

func ignoresCase(re *syntax.Regexp) bool { return re.Flags&syntax.FoldCase != 0 }

func hasLiteral(re *syntax.Regexp, such func(*syntax.Regexp) bool) bool {
	return re.Op == syntax.OpLiteral && such(re) ||
		slices.ContainsFunc(re.Sub, func(part *syntax.Regexp) bool { return hasLiteral(part, such) })
}
