package schema

import "slices"

// fromFlags makes an object of an agent's flags, and gives each the type that the schema has for it.
// Of a flag that is repeated, the last word counts unless the schema allows an array.
func (s *Schema) fromFlags(fields map[string][]string) map[string]any {
	object := map[string]any{}
	whole := forms(s.root)
	for name, words := range fields {
		if len(words) == 0 {
			continue
		}
		property := partForms(whole, func(n *node) *node { return n.named["properties"][name] })
		if allows(property, "array") {
			object[name] = arrayFromWords(words, property)
		} else {
			object[name] = fromWord(words[len(words)-1], property)
		}
	}
	return object
}

// arrayFromWords makes an item of each word, except that a single word may be a whole JSON array.
func arrayFromWords(words []string, array []*node) []any {
	if len(words) == 1 {
		if whole, isArray := fromWord(words[0], array).([]any); isArray {
			return whole
		}
	}
	item := partForms(array, func(n *node) *node { return n.one["items"] })
	var items []any
	for _, word := range words {
		items = append(items, fromWord(word, item))
	}
	return items
}

// fromWord returns a word as a string if the schema allows that or the word is not JSON.
// Otherwise it decodes the word.
func fromWord(word string, forms []*node) any {
	sum := digestOf(word)
	listsWord := func(n *node) bool { return n.allowed["enum"].digests[sum] }
	if allows(forms, "string") || slices.ContainsFunc(forms, listsWord) {
		return word
	}
	value, err := decode(word)
	if err != nil {
		return word
	}
	return value
}

func allows(forms []*node, kind string) bool {
	return slices.ContainsFunc(forms, func(n *node) bool { return slices.Contains(n.types, kind) })
}

// forms returns the nodes that describe one value: start, and those that it reaches through
// references and combinations. It returns none if start is nil.
func forms(start *node) (found []*node) {
	seen := map[*node]bool{}
	for pending := []*node{start}; len(pending) > 0; pending = pending[1:] {
		n := pending[0]
		if n == nil || seen[n] {
			continue
		}
		seen[n] = true
		found = append(found, n)
		pending = append(pending, n.ref)
		pending = append(pending, slices.Concat(n.list["allOf"], n.list["anyOf"], n.list["oneOf"])...)
	}
	return found
}

// partForms returns the forms of an item or a member, which pick selects from each form of the whole.
func partForms(whole []*node, pick func(*node) *node) (found []*node) {
	for _, n := range whole {
		found = append(found, forms(pick(n))...)
	}
	return found
}
