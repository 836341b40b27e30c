package schema

import (
	"context"
	"errors"
	"maps"
)

// These bound a check. A step is to apply one subschema, or to look at one item, member or name.
const (
	maxSteps = 20_000_000
	// maxApplied is how many subschemas may be under way at once, each of which takes stack.
	maxApplied = 100_000
	// maxScopes bounds the only thing that can make one subschema's result for one value vary.
	maxScopes = 1000
)

var (
	errTooManySteps  = errors.New("checking it takes more than 20 million steps")
	errTooManyRefs   = errors.New("checking it goes through more than 100,000 subschemas within each other")
	errTooManyScopes = errors.New("checking it combines dynamic anchors in more than 1,000 ways")
)

// A checker is one check of one document.
type checker struct {
	ctx context.Context
	// tracksEvaluated says that the schema has a keyword that needs [result.evaluated].
	tracksEvaluated bool

	steps, applied, scopes int
	// err is why the check was given up. Once it is set, results mean nothing.
	err error
}

// check returns what is wrong with a document, or an error if it gave up.
func (s *Schema) check(ctx context.Context, document any) ([]violation, error) {
	c := &checker{ctx: ctx, tracksEvaluated: s.usesUnevaluated}
	found := c.apply(s.root, &place{value: document}, &scope{})
	return found.violations, c.err
}

// spend counts steps, and reports whether the check goes on.
func (c *checker) spend(steps int) bool {
	c.steps += steps
	switch {
	case c.err != nil:
	case c.steps > maxSteps:
		c.err = errTooManySteps
	case c.applied > maxApplied:
		c.err = errTooManyRefs
	case c.scopes > maxScopes:
		c.err = errTooManyScopes
	case c.ctx.Err() != nil:
		c.err = context.Cause(c.ctx)
	}
	return c.err == nil
}

// A result is what applying a node to a value has found. It does not change once it is returned.
type result struct {
	violations []violation
	// evaluated holds the names or indexes in the value that some keyword applied to.
	evaluated map[string]bool
}

func (r *result) passed() bool { return len(r.violations) == 0 }

// plainPass is the result that most applications share.
var plainPass = &result{}

type resultKey struct {
	node  *node
	scope *scope
}

// apply checks the value at a place against n. Only a reference can lead to the same node
// twice, so the results of their targets are kept, without which time could be exponential.
func (c *checker) apply(n *node, at *place, outer *scope) *result {
	if !c.spend(1) {
		return plainPass
	}
	within := c.enter(outer, n.resource)
	if !n.referenced {
		return c.evaluate(n, at, within)
	}

	key := resultKey{node: n, scope: within}
	known, begun := at.results[key]
	if known != nil {
		return known
	}
	if begun {
		// To come back to a node without having moved into the value would repeat for ever.
		return &result{violations: []violation{{path: at.path(), message: selfReference}}}
	}
	if at.results == nil {
		at.results = map[resultKey]*result{}
	}
	at.results[key] = nil
	found := c.evaluate(n, at, within)
	at.results[key] = found
	return found
}

// A scope holds the outermost dynamic anchor of each name, among the resources that led to a node.
type scope struct {
	anchors map[string]*node
	inner   map[*resource]*scope
}

// enter returns the scope within r. That is outer itself unless r adds an anchor.
func (c *checker) enter(outer *scope, r *resource) *scope {
	if len(r.dynamicAnchors) == 0 {
		return outer
	}
	if known := outer.inner[r]; known != nil {
		return known
	}
	anchors := maps.Clone(r.dynamicAnchors)
	maps.Copy(anchors, outer.anchors)
	c.spend(len(anchors))
	within := outer
	if len(anchors) > len(outer.anchors) {
		within = &scope{anchors: anchors}
		c.scopes++
	}
	if outer.inner == nil {
		outer.inner = map[*resource]*scope{}
	}
	outer.inner[r] = within
	return within
}
