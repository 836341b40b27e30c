package grep

import (
	"bytes"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/internal/hint"
)

// A pattern matches lines. Package regexp is many times slower than bytes.Index,
// so it sees only the lines that hold a needle.
type pattern struct {
	// expression is nil if the one needle is the whole pattern.
	expression *regexp.Regexp
	// Every match holds one of the needles. The empty needle is everywhere.
	needles [][]byte
	// folded says that needles are sought in text made lower case, in lowered.
	folded  bool
	lowered []byte
}

var errManyLines = fault.New(envs.ErrInvalid, "the pattern holds a line break, but each line is matched by itself")

func compile(opts envs.GrepOptions) (*pattern, error) {
	source := opts.Pattern
	switch {
	case len(source) > maxPattern:
		return nil, fault.New(envs.ErrInvalid, "the pattern is over %d KiB", maxPattern>>10)
	case strings.Contains(source, "\n"):
		return nil, errManyLines
	case opts.Literal && !opts.IgnoreCase:
		return &pattern{needles: [][]byte{[]byte(source)}}, nil
	case opts.Literal:
		source = regexp.QuoteMeta(source)
	}
	flags, prefix := syntax.Perl, ""
	if opts.IgnoreCase {
		flags, prefix = flags|syntax.FoldCase, "(?i)"
	}
	tree, err := syntax.Parse(source, flags)
	if err != nil {
		return nil, badExpression(err)
	}
	hasNewline := func(re *syntax.Regexp) bool { return slices.Contains(re.Rune, '\n') }
	if hasLiteral(tree, hasNewline) {
		return nil, errManyLines
	}
	p := &pattern{folded: hasLiteral(tree, ignoresCase)}
	if p.expression, err = regexp.Compile(prefix + source); err != nil {
		return nil, badExpression(err)
	}
	for _, text := range needlesOf(tree) {
		needle := []byte(text[:min(len(text), maxPattern)])
		if p.folded {
			needle = appendLower(nil, needle)
		}
		p.needles = append(p.needles, needle)
	}
	return p, nil
}

func badExpression(err error) error {
	err = hint.With(err, "the syntax is RE2's; to find text as it is, ask for a literal search")
	return &envs.Error{Kind: envs.ErrInvalid, Err: err}
}

// find returns the first match in a line.
func (p *pattern) find(line []byte) (start, end int, ok bool) {
	if p.expression == nil {
		start = bytes.Index(line, p.needles[0])
		return start, start + len(p.needles[0]), start >= 0
	}
	span := p.expression.FindIndex(line)
	if span == nil {
		return 0, 0, false
	}
	return span[0], span[1], true
}

func (p *pattern) longestNeedle() (length int) {
	for _, needle := range p.needles {
		length = max(length, len(needle))
	}
	return length
}

// scan starts to look for needles in text. An earlier haystack must not be used afterwards.
func (p *pattern) scan(text []byte) *haystack {
	if p.folded {
		p.lowered = appendLower(p.lowered[:0], text)
		text = p.lowered
	}
	h := &haystack{text: text, needles: p.needles}
	for i, needle := range p.needles {
		h.hits[i] = bytes.Index(text, needle)
	}
	return h
}

// A haystack remembers where each needle is next, so that none is sought twice
// in the same text.
type haystack struct {
	text    []byte
	needles [][]byte
	hits    [maxNeedles]int
}

// next returns the offset of the first needle at or after from, or -1.
func (h *haystack) next(from int) int {
	first := -1
	for i, needle := range h.needles {
		hit := &h.hits[i]
		if 0 <= *hit && *hit < from {
			*hit = bytes.Index(h.text[from:], needle)
			if *hit >= 0 {
				*hit += from
			}
		}
		if *hit >= 0 && (first < 0 || *hit < first) {
			first = *hit
		}
	}
	return first
}

// appendLower changes only ASCII letters, so that offsets stay as they are.
func appendLower(to, text []byte) []byte {
	start := len(to)
	to = append(to, text...)
	for i, b := range to[start:] {
		to[start+i] = lowerCase[b]
	}
	return to
}

var lowerCase = func() (table [256]byte) {
	for b := range table {
		table[b] = byte(b)
		if 'A' <= b && b <= 'Z' {
			table[b] += 'a' - 'A'
		}
	}
	return table
}()
