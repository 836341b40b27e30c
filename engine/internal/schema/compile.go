package schema

import (
	"errors"
	"fmt"
	"maps"
	"math/big"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// node is a schema or a part of one. Its maps are indexed by keyword.
type node struct {
	never    bool // it is the schema false
	resource *resource

	ref, dynamicRef *node
	dynamicAnchor   string // what dynamicRef names, if another resource may override it

	types             []string
	allowed           map[string][]any // enum and const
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
	source         any
	path           string
	anchors        map[string]*node
	dynamicAnchors map[string]*node
}

type compiler struct {
	nodes     map[string]*node // by their paths
	resources map[string]*resource
	links     []func() error // references, which wait until every anchor is known
}

func compile(source any) (*node, error) {
	c := compiler{nodes: map[string]*node{}, resources: map[string]*resource{}}
	rootID := &url.URL{Scheme: "schema", Path: "/"}
	root, err := c.node(source, "", c.newResource(rootID, source, ""))
	if err != nil {
		return nil, err
	}

	// Resolving a reference can compile more nodes, and so add to the list.
	for i := 0; i < len(c.links); i++ {
		if err := c.links[i](); err != nil {
			return nil, err
		}
	}
	return root, nil
}

func (c *compiler) newResource(id *url.URL, source any, path string) *resource {
	r := &resource{
		id:             id,
		source:         source,
		path:           path,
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
func errorAt(path string, err error) error {
	if _, placed := errors.AsType[schemaError](err); placed || err == nil {
		return err
	}
	return schemaError{violation{path: path, message: err.Error()}}
}

// node compiles the schema at path, or returns the node that it was already compiled to.
func (c *compiler) node(source any, path string, within *resource) (*node, error) {
	if n := c.nodes[path]; n != nil {
		return n, nil
	}
	n := &node{
		resource: within,
		never:    source == false,
		allowed:  map[string][]any{},
		bounds:   map[string]*big.Rat{},
		one:      map[string]*node{},
		list:     map[string][]*node{},
		named:    map[string]map[string]*node{},
	}
	c.nodes[path] = n

	keywords, isObject := source.(map[string]any)
	if !isObject && typeOf(source) != "boolean" {
		return nil, errorAt(path, fmt.Errorf("got %s, want a schema", typeOf(source)))
	}
	if id, present := keywords["$id"]; present {
		resolved, fragment, err := within.locate(id)
		if err == nil && fragment != "" {
			err = errors.New("draft 2020-12 has $anchor for this")
		}
		if err != nil {
			return nil, errorAt(child(path, "$id"), err)
		}
		n.resource = c.newResource(resolved, source, path)
	}
	for _, keyword := range slices.Sorted(maps.Keys(keywords)) {
		if err := c.keyword(n, keyword, keywords[keyword], child(path, keyword)); err != nil {
			return nil, errorAt(child(path, keyword), err)
		}
	}
	return n, nil
}

// keyword adds a keyword to n. A keyword that is not named here is an annotation, and is ignored.
func (c *compiler) keyword(n *node, keyword string, value any, path string) (err error) {
	part := func(token string, source any) (*node, error) {
		return c.node(source, child(path, token), n.resource)
	}
	switch keyword {
	case "$ref", "$dynamicRef":
		c.links = append(c.links, func() error { return errorAt(path, c.link(n, keyword, value)) })
	case "$anchor", "$dynamicAnchor":
		var name string
		name, err = as[string](value)
		n.resource.anchors[name] = n
		if keyword == "$dynamicAnchor" {
			n.resource.dynamicAnchors[name] = n
		}
	case "type":
		n.types, err = typeNames(value)
	case "enum":
		n.allowed[keyword], err = as[[]any](value)
	case "const":
		n.allowed[keyword] = []any{value}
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
	case "not", "if", "then", "else", "items", "contains", "unevaluatedItems",
		"additionalProperties", "propertyNames", "unevaluatedProperties":
		n.one[keyword], err = c.node(value, path, n.resource)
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
	if source, found := descend(r.source, fragment); found {
		target, err = c.node(source, r.path+fragment, r)
		if err != nil {
			return err
		}
	}
	switch {
	case target == nil:
		return fmt.Errorf("%q names nothing", reference)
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

// descend follows a JSON pointer.
func descend(value any, pointer string) (_ any, found bool) {
	tokens := strings.Split(pointer, "/")
	for _, token := range tokens[1:] {
		members, _ := value.(map[string]any)
		items, _ := value.([]any)
		if i, err := strconv.Atoi(token); err == nil && i >= 0 && i < len(items) {
			value = items[i]
			continue
		}
		value, found = members[unescaper.Replace(token)]
		if !found {
			return nil, false
		}
	}
	return value, tokens[0] == ""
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
