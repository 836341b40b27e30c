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

// A violation is one thing that is wrong with the part of a value at a JSON pointer.
type violation struct{ path, message string }

func (v violation) String() string {
	return fmt.Sprintf("at %.300s: %.300s", cmp.Or(v.path, "/"), v.message)
}

const selfReference = "the schema refers to itself without end"

// evaluation is the check of one value against one node.
type evaluation struct {
	*node
	value  any
	path   string
	parent *evaluation
	// cache holds the violations of the items and members that have been checked. Without it,
	// recursive choices would take exponential time. It is nil where nothing can be cached.
	cache map[cacheKey][]violation

	violations []violation
	// evaluated holds the names or indexes in value that some keyword applied to.
	evaluated map[string]bool
}

type cacheKey struct {
	node *node
	path string
}

// evaluate checks a value, which is at path in the whole document, against n.
func (n *node) evaluate(value any, path string, parent *evaluation) *evaluation {
	e := &evaluation{node: n, value: value, path: path, parent: parent, evaluated: map[string]bool{}}
	switch {
	case len(n.resource.dynamicAnchors) > 0:
		// Below a dynamic anchor, a result depends on the nodes that led to it, so it cannot be cached.
	case parent == nil:
		e.cache = map[cacheKey][]violation{}
	default:
		e.cache = parent.cache
	}

	// To come back to a node without having moved into the value would repeat for ever.
	for outer := parent; outer != nil && outer.path == path; outer = outer.parent {
		if outer.node == n {
			e.fail(selfReference)
			return e
		}
	}

	if n.never {
		e.fail("it is not allowed")
	}
	if e.checkType() {
		e.checkAllowed()
		e.checkCombinations()
		e.checkNumber()
		e.checkString()
		e.checkArray()
		e.checkObject()
	}

	slices.SortFunc(e.violations, func(a, b violation) int {
		return cmp.Or(cmp.Compare(a.path, b.path), cmp.Compare(a.message, b.message))
	})
	e.violations = slices.Compact(e.violations)
	e.violations = e.violations[:min(len(e.violations), maxViolations)]
	return e
}

func (e *evaluation) fail(format string, args ...any) {
	e.violations = append(e.violations, violation{path: e.path, message: fmt.Sprintf(format, args...)})
}

func (e *evaluation) passed() bool { return len(e.violations) == 0 }

// against evaluates the same value against another node.
func (e *evaluation) against(n *node) *evaluation { return n.evaluate(e.value, e.path, e) }

// merge makes another evaluation of the same value count as part of this one.
func (e *evaluation) merge(other *evaluation) {
	e.violations = append(e.violations, other.violations...)
	maps.Copy(e.evaluated, other.evaluated)
}

// require applies n, unless it is nil, to the same value.
func (e *evaluation) require(n *node) {
	if n != nil {
		e.merge(e.against(n))
	}
}

// requirePart applies n, unless it is nil, to an item or a member.
func (e *evaluation) requirePart(token string, part any, n *node) {
	if n == nil {
		return
	}
	at := cacheKey{node: n, path: child(e.path, token)}
	violations, known := e.cache[at]
	if !known {
		violations = n.evaluate(part, at.path, e).violations
	}
	if e.cache != nil && (typeOf(part) == "object" || typeOf(part) == "array") {
		e.cache[at] = violations
	}
	e.violations = append(e.violations, violations...)
	e.evaluated[token] = true
}

// checkType reports whether the value has an allowed type. If not, the other keywords are not checked.
func (e *evaluation) checkType() (ok bool) {
	if e.types == nil || slices.Contains(e.types, typeOf(e.value)) {
		return true
	}
	if slices.Contains(e.types, "integer") && isInteger(e.value) {
		return true
	}
	e.fail("got %s, want %s", typeOf(e.value), strings.Join(e.types, " or "))
	return false
}

// checkAllowed checks the keywords enum and const.
func (e *evaluation) checkAllowed() {
	for _, allowed := range e.allowed {
		own := equalityKey(e.value)
		if !slices.ContainsFunc(allowed, func(v any) bool { return equalityKey(v) == own }) {
			e.fail("it must be one of %s", encode(allowed))
		}
	}
}

func (e *evaluation) checkCombinations() {
	e.require(e.ref)

	// A dynamic reference means the outermost anchor of its name.
	dynamic := e.dynamicRef
	for outer := e; outer != nil && e.dynamicAnchor != ""; outer = outer.parent {
		dynamic = cmp.Or(outer.resource.dynamicAnchors[e.dynamicAnchor], dynamic)
	}
	e.require(dynamic)

	for _, n := range e.list["allOf"] {
		e.require(n)
	}
	e.checkChoices(e.list["anyOf"])
	if matches := e.checkChoices(e.list["oneOf"]); matches > 1 {
		e.fail("it fits %d of the choices in oneOf, and must fit one", matches)
	}
	if n := e.one["not"]; n != nil && e.against(n).passed() {
		e.fail(`it fits what "not" rules out`)
	}
	if n := e.one["if"]; n != nil {
		e.checkCondition(n)
	}
}

func (e *evaluation) checkCondition(n *node) {
	condition := e.against(n)
	if !condition.passed() {
		e.require(e.one["else"])
		return
	}
	e.merge(condition)
	e.require(e.one["then"])
}

// checkChoices counts the choices that fit. If none does, it reports the violations of each.
func (e *evaluation) checkChoices(choices []*node) (matches int) {
	var failures []violation
	for _, n := range choices {
		if choice := e.against(n); choice.passed() {
			e.merge(choice)
			matches++
		} else {
			failures = append(failures, choice.violations...)
		}
	}
	if matches == 0 {
		e.violations = append(e.violations, failures...)
	}
	return matches
}

// These are the results of [big.Rat.Cmp].
const (
	below = -1
	equal = 0
	above = +1
)

// checkBound records a violation if comparing got with the keyword's value gives one of the wrong results.
func (e *evaluation) checkBound(keyword string, got *big.Rat, wrong ...int) {
	if limit := e.bounds[keyword]; limit != nil && slices.Contains(wrong, got.Cmp(limit)) {
		e.fail("got %s, but %s is %s", decimal(got), keyword, decimal(limit))
	}
}

func decimal(exact *big.Rat) string {
	digits, _ := exact.FloatPrec()
	return exact.FloatString(digits)
}

// checkCount checks a pair of keywords such as minItems and maxItems.
func (e *evaluation) checkCount(what string, got int) {
	e.checkBound("min"+what, big.NewRat(int64(got), 1), below)
	e.checkBound("max"+what, big.NewRat(int64(got), 1), above)
}

func (e *evaluation) checkNumber() {
	if typeOf(e.value) != "number" || len(e.bounds) == 0 {
		return
	}
	got, err := number(e.value)
	if err != nil {
		e.fail("%v", err)
		return
	}
	e.checkBound("minimum", got, below)
	e.checkBound("maximum", got, above)
	e.checkBound("exclusiveMinimum", got, below, equal)
	e.checkBound("exclusiveMaximum", got, above, equal)
	if step := e.bounds["multipleOf"]; step != nil && !new(big.Rat).Quo(got, step).IsInt() {
		e.fail("%s is not a multiple of %s", e.value, decimal(step))
	}
}

func (e *evaluation) checkString() {
	text, ok := e.value.(string)
	if !ok {
		return
	}
	e.checkCount("Length", utf8.RuneCountInString(text))
	if e.pattern != nil && !e.pattern.MatchString(text) {
		e.fail("it does not match the pattern %s", e.pattern)
	}
}

func (e *evaluation) checkArray() {
	items, ok := e.value.([]any)
	if !ok {
		return
	}
	e.checkCount("Items", len(items))

	seen := map[string]int{}
	contained := 0
	for i, item := range items {
		index := strconv.Itoa(i)
		if prefix := e.list["prefixItems"]; i < len(prefix) {
			e.requirePart(index, item, prefix[i])
		} else {
			e.requirePart(index, item, e.one["items"])
		}
		if n := e.one["contains"]; n != nil && n.evaluate(item, child(e.path, index), e).passed() {
			e.evaluated[index] = true
			contained++
		}
		if !e.evaluated[index] {
			e.requirePart(index, item, e.one["unevaluatedItems"])
		}
		if e.uniqueItems {
			if earlier, repeated := seen[equalityKey(item)]; repeated {
				e.fail("items %d and %d are equal", earlier, i)
			}
			seen[equalityKey(item)] = i
		}
	}

	if e.one["contains"] != nil {
		e.checkCount("Contains", contained)
		if contained == 0 && e.bounds["minContains"] == nil {
			e.fail(`no item fits "contains"`)
		}
	}
}

func (e *evaluation) checkObject() {
	members, ok := e.value.(map[string]any)
	if !ok {
		return
	}
	e.checkCount("Properties", len(members))
	required := slices.Clone(e.required)
	for name := range members {
		required = append(required, e.dependentRequired[name]...)
		e.require(e.named["dependentSchemas"][name])
	}
	for _, name := range required {
		if _, present := members[name]; !present {
			e.fail("missing property '%s'", name)
		}
	}
	for name, member := range members {
		e.checkMember(name, member)
	}
}

func (e *evaluation) checkMember(name string, member any) {
	declared := e.named["properties"][name] != nil
	e.requirePart(name, member, e.named["properties"][name])
	for text, pattern := range e.propertyPatterns {
		if pattern.MatchString(name) {
			e.requirePart(name, member, e.named["patternProperties"][text])
			declared = true
		}
	}
	if !declared {
		e.requirePart(name, member, e.one["additionalProperties"])
	}
	if !e.evaluated[name] {
		e.requirePart(name, member, e.one["unevaluatedProperties"])
	}
	if n := e.one["propertyNames"]; n != nil {
		for _, v := range n.evaluate(name, child(e.path, name), e).violations {
			e.fail("the name '%s': %s", name, v.message)
		}
	}
}
