package schema

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// A violation is one thing that is wrong with the part of a value at a JSON pointer.
type violation struct{ path, message string }

func (v violation) String() string {
	return fmt.Sprintf("at %s: %s", cmp.Or(v.path, "/"), clip(v.message))
}

const selfReference = "the schema refers to itself without end"

// evaluation is the check of one value against one node.
type evaluation struct {
	*node
	result
	checker *checker
	at      *place
	value   any
	scope   *scope
}

// evaluate checks each keyword of n.
func (c *checker) evaluate(n *node, at *place, within *scope) *result {
	e := &evaluation{node: n, checker: c, at: at, value: at.value, scope: within}
	c.applied++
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
	c.applied--

	if e.passed() && len(e.evaluated) == 0 {
		return plainPass
	}
	return &result{violations: firstViolations(e.violations), evaluated: e.evaluated}
}

// firstViolations sorts violations, and returns the distinct ones that are reported.
func firstViolations(violations []violation) []violation {
	slices.SortFunc(violations, func(a, b violation) int {
		return cmp.Or(strings.Compare(a.path, b.path), strings.Compare(a.message, b.message))
	})
	violations = slices.Compact(violations)
	return slices.Clone(violations[:min(len(violations), maxViolations)])
}

// add records violations. It drops those that will not be reported before they take much memory.
func (e *evaluation) add(violations ...violation) {
	e.checker.spend(len(violations))
	e.violations = append(e.violations, violations...)
	if len(e.violations) > 4*maxViolations {
		e.violations = firstViolations(e.violations)
	}
}

func (e *evaluation) fail(format string, args ...any) {
	e.add(violation{path: e.at.path(), message: clip(fmt.Sprintf(format, args...))})
}

// markEvaluated notes that a keyword applied to an item or a member.
func (e *evaluation) markEvaluated(token string) {
	if !e.checker.tracksEvaluated {
		return
	}
	if e.evaluated == nil {
		e.evaluated = map[string]bool{}
	}
	e.evaluated[token] = true
}

// against evaluates the same value against another node.
func (e *evaluation) against(n *node) *result { return e.checker.apply(n, e.at, e.scope) }

// merge makes another result for the same value count as part of this one.
func (e *evaluation) merge(other *result) {
	e.add(other.violations...)
	e.checker.spend(len(other.evaluated))
	for token := range other.evaluated {
		e.markEvaluated(token)
	}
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
	e.add(e.checker.apply(n, e.at.part(token, part), e.scope).violations...)
	e.markEvaluated(token)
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
		if !allowed.digests[e.at.sum()] {
			e.fail("it must be one of %s", allowed.shown)
		}
	}
}

func (e *evaluation) checkCombinations() {
	e.require(e.ref)

	// A dynamic reference means the outermost anchor of its name.
	if e.dynamicAnchor == "" {
		e.require(e.dynamicRef)
	} else {
		e.require(cmp.Or(e.scope.anchors[e.dynamicAnchor], e.dynamicRef))
	}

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
		e.add(failures...)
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
	if len(e.bounds) == 0 {
		return
	}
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
	if len(e.bounds) > 0 {
		e.checkCount("Length", utf8.RuneCountInString(text))
	}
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

	seen := map[digest]int{}
	contained := 0
	for i, item := range items {
		if !e.checker.spend(1) {
			return
		}
		index := strconv.Itoa(i)
		if prefix := e.list["prefixItems"]; i < len(prefix) {
			e.requirePart(index, item, prefix[i])
		} else {
			e.requirePart(index, item, e.one["items"])
		}
		if n := e.one["contains"]; n != nil && e.checker.apply(n, e.at.part(index, item), e.scope).passed() {
			e.markEvaluated(index)
			contained++
		}
		if !e.evaluated[index] {
			e.requirePart(index, item, e.one["unevaluatedItems"])
		}
		if e.uniqueItems {
			sum := e.at.part(index, item).sum()
			if earlier, repeated := seen[sum]; repeated {
				e.fail("items %d and %d are equal", earlier, i)
			}
			seen[sum] = i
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
	if !e.checker.spend(len(required)) {
		return
	}
	for _, name := range required {
		if _, present := members[name]; !present {
			e.fail("missing property '%s'", name)
		}
	}
	for name, member := range members {
		if !e.checker.spend(1 + len(e.propertyPatterns)) {
			return
		}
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
		at := &place{value: name, parent: e.at, token: name}
		for _, v := range e.checker.apply(n, at, e.scope).violations {
			e.fail("the name '%s': %s", clip(name), v.message)
		}
	}
}
