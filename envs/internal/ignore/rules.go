package ignore

import (
	"slices"
	"strings"
)

const byteOrderMark = "\ufeff"

// ruleList holds the rules of one source.
type ruleList struct {
	rules []rule
	// depth is how many leading names of a path lie above the rules' directory.
	depth int
	// weaker is asked about paths that no rule here matches.
	weaker *ruleList
}

func (l *ruleList) ignores(names []string, isDir bool) bool {
	r := l.match(names, isDir)
	return r != nil && !r.negated
}

// match returns the rule that decides about a path, or nil.
func (l *ruleList) match(names []string, isDir bool) *rule {
	for ; l != nil; l = l.weaker {
		for i := len(l.rules) - 1; i >= 0; i-- {
			if r := &l.rules[i]; r.matches(names[l.depth:], isDir) {
				return r
			}
		}
	}
	return nil
}

// reachesBelow reports whether a rule that is not negated may match something in dir.
func (l *ruleList) reachesBelow(dir []string) bool {
	for i := range l.rules {
		if r := &l.rules[i]; !r.negated && r.reachesBelow(dir[l.depth:]) {
			return true
		}
	}
	return false
}

// rule is one line of an ignore file.
type rule struct {
	segments                   []segment
	negated, dirOnly, anchored bool
}

func (r *rule) matches(names []string, isDir bool) bool {
	switch {
	case r.dirOnly && !isDir:
		return false
	case r.anchored:
		return matchPath(r.segments, names)
	}
	return r.segments[0].matches(names[len(names)-1])
}

func (r *rule) reachesBelow(dir []string) bool {
	if !r.anchored {
		return true
	}
	for i := range r.segments {
		if i == len(dir) || r.segments[i].anyDepth {
			return true
		}
		if !r.segments[i].matches(dir[i]) {
			return false
		}
	}
	return false
}

// parseFile drops malformed lines, which match nothing in git either.
func parseFile(content string) []rule {
	var rules []rule
	for line := range strings.SplitSeq(strings.TrimPrefix(content, byteOrderMark), "\n") {
		line = strings.TrimSuffix(line, "\r")
		if line == "" || line[0] == '#' {
			continue
		}
		if r, err := parseRule(line); err == nil {
			rules = append(rules, r)
		}
	}
	return rules
}

func parseRule(line string) (r rule, err error) {
	line, r.negated = strings.CutPrefix(trimSpaces(line), "!")
	line, r.dirOnly = strings.CutSuffix(line, "/")
	r.anchored = strings.Contains(line, "/")
	if r.segments, err = parseSegments(strings.TrimPrefix(line, "/")); err != nil {
		return rule{}, err
	}
	// "dir/**" is what dir holds, and not dir itself.
	if last := len(r.segments) - 1; r.anchored && r.segments[last].anyDepth {
		r.segments = slices.Insert(r.segments, last, segment{tokens: []token{{star: true}}})
	}
	return r, nil
}

// trimSpaces removes trailing spaces that are not escaped.
func trimSpaces(line string) string {
	trimmed := strings.TrimRight(line, " ")
	backslashes := len(trimmed) - len(strings.TrimRight(trimmed, `\`))
	return line[:min(len(trimmed)+backslashes%2, len(line))]
}
