package schema

import (
	"errors"
	"fmt"
	"maps"
	"math/big"
	"net/url"
	"regexp"
	"slices"
)

// node is a schema or a part of one. Its maps are indexed by keyword.
type node struct {
	never    bool // it is the schema false
	resource *resource
	// referenced says that a reference can lead to it.
	referenced bool

	ref, dynamicRef *node
	dynamicAnchor   string // what dynamicRef names, if another resource may override it

	types             []string
	allowed           map[string]valueSet // enum and const
	bounds            map[string]*big.Rat
	pattern           *regexp.Regexp
	uniqueItems       bool
	required          []string
	dependentRequired map[string][]string
	propertyPatterns  map[string]*regexp.Regexp

	// These hold the subschemas, by the form in which the keyword gives them.
	one   map[string]*node            // such as "not"
	list  map[string][]*node          // such as "allOf"
	named map[string]map[string]*node // such as "properties"
}

// resource is the root, or a part with an $id, which references are relative to.
type resource struct {
	id             *url.URL
	root           *place
	anchors        map[string]*node
	dynamicAnchors map[string]*node
}

type compiler struct {
	nodes     map[*place]*node
	resources map[string]*resource
	links     []func() error // references, which wait until every anchor is known

	usesUnevaluated bool
}

func compile(source any) (*Schema, error) {
	c := compiler{nodes: map[*place]*node{}, resources: map[string]*resource{}}
	rootID := &url.URL{Scheme: "schema", Path: "/"}
	top := &place{value: source}
	root, err := c.node(top, c.newResource(rootID, top))
	if err != nil {
		return nil, err
	}

	// Resolving a reference can compile more nodes, and so add to the list.
	for i := 0; i < len(c.links); i++ {
		if err := c.links[i](); err != nil {
			return nil, err
		}
	}
	return &Schema{root: root, usesUnevaluated: c.usesUnevaluated}, nil
}

func (c *compiler) newResource(id *url.URL, root *place) *resource {
	r := &resource{
		id:             id,
		root:           root,
		anchors:        map[string]*node{},
		dynamicAnchors: map[string]*node{},
	}
	c.resources[id.String()] = r
	return r
}

// schemaError is what is wrong with a schema, and where.
type schemaError struct{ violation }

func (e schemaError) Error() string { return e.String() }

// errorAt gives an error its place in the schema, unless it is nil or already has one.
func errorAt(at *place, err error) error {
	if _, placed := errors.AsType[schemaError](err); placed || err == nil {
		return err
	}
	return schemaError{violation{path: at.path(), message: err.Error()}}
}

// node compiles the schema at a place, or returns the node that it was already compiled to.
func (c *compiler) node(at *place, within *resource) (*node, error) {
	if n := c.nodes[at]; n != nil {
		return n, nil
	}
	source := at.value
	n := &node{
		resource: within,
		never:    source == false,
		allowed:  map[string]valueSet{},
		bounds:   map[string]*big.Rat{},
		one:      map[string]*node{},
		list:     map[string][]*node{},
		named:    map[string]map[string]*node{},
	}
	c.nodes[at] = n

	keywords, isObject := source.(map[string]any)
	if !isObject && typeOf(source) != "boolean" {
		return nil, errorAt(at, fmt.Errorf("got %s, want a schema", typeOf(source)))
	}
	if id, present := keywords["$id"]; present {
		resolved, fragment, err := within.locate(id)
		if err == nil && fragment != "" {
			err = errors.New("draft 2020-12 has $anchor for this")
		}
		if err != nil {
			return nil, errorAt(at.part("$id", id), err)
		}
		n.resource = c.newResource(resolved, at)
	}
	for _, keyword := range slices.Sorted(maps.Keys(keywords)) {
		operand := at.part(keyword, keywords[keyword])
		if err := c.keyword(n, keyword, operand); err != nil {
			return nil, errorAt(operand, err)
		}
	}
	return n, nil
}

// keyword adds a keyword to n. A keyword that is not named here is an annotation, and is ignored.
func (c *compiler) keyword(n *node, keyword string, at *place) (err error) {
	value := at.value
	part := func(token string, source any) (*node, error) {
		return c.node(at.part(token, source), n.resource)
	}
	switch keyword {
	case "$ref", "$dynamicRef":
		c.links = append(c.links, func() error { return errorAt(at, c.link(n, keyword, value)) })
	case "$anchor", "$dynamicAnchor":
		var name string
		name, err = as[string](value)
		n.resource.anchors[name] = n
		if keyword == "$dynamicAnchor" {
			n.resource.dynamicAnchors[name] = n
			n.referenced = true
		}
	case "type":
		n.types, err = typeNames(value)
	case "enum":
		var values []any
		values, err = as[[]any](value)
		n.allowed[keyword] = newValueSet(values)
	case "const":
		n.allowed[keyword] = newValueSet([]any{value})
	case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum":
		n.bounds[keyword], err = number(value)
	case "multipleOf":
		n.bounds[keyword], err = positiveNumber(value)
	case "minLength", "maxLength", "minItems", "maxItems",
		"minContains", "maxContains", "minProperties", "maxProperties":
		n.bounds[keyword], err = wholeNumber(value)
	case "pattern":
		n.pattern, err = pattern(value)
	case "uniqueItems":
		n.uniqueItems, err = as[bool](value)
	case "required":
		n.required, err = names(value)
	case "dependentRequired":
		n.dependentRequired, err = eachMember(value, func(_ string, needed any) ([]string, error) {
			return names(needed)
		})
	case "not", "if", "then", "else", "items", "contains", "additionalProperties", "propertyNames":
		n.one[keyword], err = c.node(at, n.resource)
	case "unevaluatedItems", "unevaluatedProperties":
		c.usesUnevaluated = true
		n.one[keyword], err = c.node(at, n.resource)
	case "allOf", "anyOf", "oneOf", "prefixItems":
		n.list[keyword], err = eachItem(value, part)
		if err == nil && len(n.list[keyword]) == 0 {
			err = errors.New("it must not be empty")
		}
	case "patternProperties":
		n.propertyPatterns, err = eachMember(value, func(text string, _ any) (*regexp.Regexp, error) {
			return regexp.Compile(text)
		})
		if err != nil {
			return err
		}
		n.named[keyword], err = eachMember(value, part)
	case "properties", "dependentSchemas", "$defs", "definitions":
		n.named[keyword], err = eachMember(value, part)
	case "dependencies", "$recursiveRef":
		// To ignore these keywords would let wrong values pass.
		err = errors.New("it belongs to an older draft than 2020-12")
	}
	return err
}

// link finds what a reference names.
func (c *compiler) link(n *node, keyword string, reference any) error {
	id, fragment, err := n.resource.locate(reference)
	if err != nil {
		return err
	}
	r := c.resources[id.String()]
	if r == nil {
		return fmt.Errorf("%q is outside this schema; put it under $defs", reference)
	}
	target := r.anchors[fragment]
	if at := r.root.descend(fragment); at != nil {
		target, err = c.node(at, r)
		if err != nil {
			return err
		}
	}
	if target == nil {
		return fmt.Errorf("%q names nothing", reference)
	}
	target.referenced = true
	switch {
	case keyword == "$ref":
		n.ref = target
	case r.dynamicAnchors[fragment] != nil:
		n.dynamicRef = target
		n.dynamicAnchor = fragment
	default:
		n.dynamicRef = target
	}
	return nil
}

// locate splits a reference into the id of a resource and a place in it.
func (r *resource) locate(reference any) (id *url.URL, fragment string, err error) {
	text, err := as[string](reference)
	if err != nil {
		return nil, "", err
	}
	parsed, err := url.Parse(text)
	if err != nil {
		return nil, "", err
	}
	id = r.id.ResolveReference(parsed)
	id.Fragment = ""
	id.RawFragment = ""
	return id, parsed.Fragment, nil
}

func typeNames(value any) ([]string, error) {
	if name, single := value.(string); single {
		value = []any{name}
	}
	types, err := names(value)
	if err != nil {
		return nil, err
	}
	known := []string{"null", "boolean", "integer", "number", "string", "array", "object"}
	isUnknown := func(name string) bool { return !slices.Contains(known, name) }
	if len(types) == 0 || slices.ContainsFunc(types, isUnknown) {
		return nil, fmt.Errorf("got %q, want some of %q", types, known)
	}
	return types, nil
}

func positiveNumber(value any) (*big.Rat, error) {
	exact, err := number(value)
	if err == nil && exact.Sign() <= 0 {
		return nil, errors.New("it must be above 0")
	}
	return exact, err
}

func wholeNumber(value any) (*big.Rat, error) {
	exact, err := number(value)
	if err == nil && (exact.Sign() < 0 || !exact.IsInt()) {
		return nil, errors.New("it must be a count")
	}
	return exact, err
}

func pattern(value any) (*regexp.Regexp, error) {
	text, err := as[string](value)
	if err != nil {
		return nil, err
	}
	return regexp.Compile(text)
}

func names(value any) ([]string, error) {
	return eachItem(value, func(_ string, item any) (string, error) { return as[string](item) })
}
