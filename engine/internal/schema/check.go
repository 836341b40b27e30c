package schema

import (
	"cmp"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

type violation struct{ path, message string }

func (v violation) String() string {
	return fmt.Sprintf("at %.300s: %.300s", cmp.Or(v.path, "/"), v.message)
}

const endless = "the schema refers to itself without end"

// trial is the check of one value against one node.
type trial struct {
	*node
	value  any
	path   string
	parent *trial
	// settled holds the violations of the items and members checked so far, or recursive
	// choices would take exponential time.
	settled map[placement][]violation

	violations []violation
	// evaluated holds the names or indexes in value that some keyword applied to.
	evaluated map[string]bool
}

type placement struct {
	node *node
	path string
}

func (n *node) try(value any, path string, parent *trial) *trial {
	t := &trial{node: n, value: value, path: path, parent: parent, evaluated: map[string]bool{}}
	switch {
	case len(n.resource.dynamicAnchors) > 0: // from here on, a verdict depends on the way to it
	case parent == nil:
		t.settled = map[placement][]violation{}
	default:
		t.settled = parent.settled
	}
	for outer := parent; outer != nil && outer.path == path; outer = outer.parent {
		if outer.node == n {
			t.fail(endless)
			return t
		}
	}
	if n.never {
		t.fail("it is not allowed")
	}
	if t.checkType() {
		t.checkAllowed()
		t.checkCombinations()
		t.checkNumber()
		t.checkString()
		t.checkArray()
		t.checkObject()
	}
	slices.SortFunc(t.violations, func(a, b violation) int {
		return cmp.Or(cmp.Compare(a.path, b.path), cmp.Compare(a.message, b.message))
	})
	t.violations = slices.Compact(t.violations)
	t.violations = t.violations[:min(len(t.violations), maxViolations)]
	return t
}

func (t *trial) fail(format string, args ...any) {
	t.violations = append(t.violations, violation{t.path, fmt.Sprintf(format, args...)})
}

func (t *trial) passed() bool { return len(t.violations) == 0 }

// also tries the same value against another node.
func (t *trial) also(n *node) *trial { return n.try(t.value, t.path, t) }

// adopt makes another trial of the same value count as part of this one.
func (t *trial) adopt(other *trial) {
	t.violations = append(t.violations, other.violations...)
	maps.Copy(t.evaluated, other.evaluated)
}

// require applies n, unless it is nil, to the same value.
func (t *trial) require(n *node) {
	if n != nil {
		t.adopt(t.also(n))
	}
}

// requireOf applies n, unless it is nil, to an item or a member.
func (t *trial) requireOf(token string, part any, n *node) {
	if n == nil {
		return
	}
	at := placement{n, child(t.path, token)}
	violations, known := t.settled[at]
	if !known {
		violations = n.try(part, at.path, t).violations
	}
	if t.settled != nil && (typeOf(part) == "object" || typeOf(part) == "array") {
		t.settled[at] = violations
	}
	t.violations, t.evaluated[token] = append(t.violations, violations...), true
}

func (t *trial) checkType() (ok bool) {
	exact, err := number(t.value)
	ok = t.types == nil || slices.Contains(t.types, typeOf(t.value)) || err == nil && exact.IsInt() && slices.Contains(t.types, "integer")
	if !ok {
		t.fail("got %s, want %s", typeOf(t.value), strings.Join(t.types, " or "))
	}
	return ok
}

func (t *trial) checkAllowed() {
	for _, allowed := range t.allowed {
		if own := identity(t.value); !slices.ContainsFunc(allowed, func(v any) bool { return identity(v) == own }) {
			t.fail("it must be one of %s", encode(allowed))
		}
	}
}

func (t *trial) checkCombinations() {
	t.require(t.ref)
	dynamic := t.dynamicRef
	for outer := t; outer != nil && t.dynamicAnchor != ""; outer = outer.parent {
		dynamic = cmp.Or(outer.resource.dynamicAnchors[t.dynamicAnchor], dynamic)
	}
	t.require(dynamic)
	for _, n := range t.list["allOf"] {
		t.require(n)
	}
	t.choose(t.list["anyOf"])
	if matches := t.choose(t.list["oneOf"]); matches > 1 {
		t.fail("it fits %d of the choices in oneOf, and must fit one", matches)
	}
	if n := t.one["not"]; n != nil && t.also(n).passed() {
		t.fail(`it fits what "not" rules out`)
	}
	if n := t.one["if"]; n == nil {
		return
	} else if condition := t.also(n); condition.passed() {
		t.adopt(condition)
		t.require(t.one["then"])
	} else {
		t.require(t.one["else"])
	}
}

// choose counts the choices that fit. If none does, it reports what each objects to.
func (t *trial) choose(choices []*node) (matches int) {
	var objections []violation
	for _, n := range choices {
		if choice := t.also(n); choice.passed() {
			t.adopt(choice)
			matches++
		} else {
			objections = append(objections, choice.violations...)
		}
	}
	if matches == 0 {
		t.violations = append(t.violations, objections...)
	}
	return matches
}

// bound fails if comparing got with the keyword's value gives one of the wrong results.
func (t *trial) bound(keyword string, got *big.Rat, wrong ...int) {
	if limit := t.bounds[keyword]; limit != nil && slices.Contains(wrong, got.Cmp(limit)) {
		t.fail("got %s, but %s is %s", decimal(got), keyword, decimal(limit))
	}
}

func decimal(exact *big.Rat) string {
	digits, _ := exact.FloatPrec()
	return exact.FloatString(digits)
}

// count checks a pair of keywords such as minItems and maxItems.
func (t *trial) count(what string, got int) {
	t.bound("min"+what, big.NewRat(int64(got), 1), -1)
	t.bound("max"+what, big.NewRat(int64(got), 1), +1)
}

func (t *trial) checkNumber() {
	if typeOf(t.value) != "number" || len(t.bounds) == 0 {
		return
	}
	got, err := number(t.value)
	if err != nil {
		t.fail("%v", err)
		return
	}
	t.bound("minimum", got, -1)
	t.bound("maximum", got, +1)
	t.bound("exclusiveMinimum", got, -1, 0)
	t.bound("exclusiveMaximum", got, +1, 0)
	if step := t.bounds["multipleOf"]; step != nil && !new(big.Rat).Quo(got, step).IsInt() {
		t.fail("%s is not a multiple of %s", t.value, decimal(step))
	}
}

func (t *trial) checkString() {
	text, ok := t.value.(string)
	if !ok {
		return
	}
	t.count("Length", utf8.RuneCountInString(text))
	if t.pattern != nil && !t.pattern.MatchString(text) {
		t.fail("it does not match the pattern %s", t.pattern)
	}
}

func (t *trial) checkArray() {
	items, ok := t.value.([]any)
	if !ok {
		return
	}
	t.count("Items", len(items))
	seen, contained := map[string]int{}, 0
	for i, item := range items {
		index := strconv.Itoa(i)
		if prefix := t.list["prefixItems"]; i < len(prefix) {
			t.requireOf(index, item, prefix[i])
		} else {
			t.requireOf(index, item, t.one["items"])
		}
		if n := t.one["contains"]; n != nil && n.try(item, child(t.path, index), t).passed() {
			t.evaluated[index] = true
			contained++
		}
		if !t.evaluated[index] {
			t.requireOf(index, item, t.one["unevaluatedItems"])
		}
		if t.uniqueItems {
			if earlier, repeated := seen[identity(item)]; repeated {
				t.fail("items %d and %d are equal", earlier, i)
			}
			seen[identity(item)] = i
		}
	}
	if t.one["contains"] != nil {
		t.count("Contains", contained)
		if contained == 0 && t.bounds["minContains"] == nil {
			t.fail(`no item fits "contains"`)
		}
	}
}

func (t *trial) checkObject() {
	members, ok := t.value.(map[string]any)
	if !ok {
		return
	}
	t.count("Properties", len(members))
	required := slices.Clone(t.required)
	for name := range members {
		required = append(required, t.dependentRequired[name]...)
		t.require(t.named["dependentSchemas"][name])
	}
	for _, name := range required {
		if _, present := members[name]; !present {
			t.fail("missing property '%s'", name)
		}
	}
	for name, member := range members {
		t.checkMember(name, member)
	}
}

func (t *trial) checkMember(name string, member any) {
	declared := t.named["properties"][name] != nil
	t.requireOf(name, member, t.named["properties"][name])
	for text, pattern := range t.propertyPatterns {
		if pattern.MatchString(name) {
			t.requireOf(name, member, t.named["patternProperties"][text])
			declared = true
		}
	}
	if !declared {
		t.requireOf(name, member, t.one["additionalProperties"])
	}
	if !t.evaluated[name] {
		t.requireOf(name, member, t.one["unevaluatedProperties"])
	}
	if n := t.one["propertyNames"]; n != nil {
		for _, v := range n.try(name, child(t.path, name), t).violations {
			t.fail("the name '%s': %s", name, v.message)
		}
	}
}
