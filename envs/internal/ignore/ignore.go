// Package ignore decides which parts of a tree to leave out, by the rules of
// .gitignore. It reads git's index too, because no rule applies to a tracked file.
package ignore

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/awf/awf/envs/internal/hostpath"
)

// Options says what to leave out. Each reason is enough by itself: a negated
// pattern in Exclude takes back only other patterns in Exclude.
type Options struct {
	// Exclude holds patterns relative to the root.
	Exclude []string
	// Gitignore leaves out what git would ignore, and .git.
	Gitignore bool
	// Include holds patterns, relative to the root, for what to keep although git ignores it.
	Include []string
	// SkipHidden leaves out names that start with a dot.
	SkipHidden bool
	// GlobalIgnore, unless empty, is the absolute path of the user's own ignore
	// file, which counts with Gitignore. See [GlobalFile].
	GlobalIgnore string
	// OnBadIndex, unless nil, is told of each index that cannot be read, and so tracks nothing.
	OnBadIndex func(error)
}

// A Verdict says what to do with an entry.
type Verdict int

const (
	Keep Verdict = iota
	Skip
	// Search is for an ignored directory that may hold something tracked or included.
	// It belongs to the tree only if it does.
	Search
)

// tree is what all directories below one root share.
type tree struct {
	Options
	style            hostpath.Style
	read             func(absPath string) ([]byte, error)
	exclude, include *ruleList
	global           func() []rule
}

// Dir judges the entries of one directory. It is safe for concurrent use if the
// functions that it was given are.
type Dir struct {
	tree *tree
	// names is the directory's absolute path, split at its slashes.
	names []string
	// included says that Include matches this directory or one above it.
	included bool
	git      func() gitRules
}

// Root returns the top of a tree. It reads files only through read, and only once
// they matter; one that cannot be read holds no rules. The root itself is never
// judged, even where git ignores it.
func Root(absRoot string, opts Options, read func(absPath string) ([]byte, error)) (*Dir, error) {
	names := strings.FieldsFunc(path.Clean(absRoot), func(r rune) bool { return r == '/' })
	exclude, err := parsePatterns(opts.Exclude, len(names))
	if err != nil {
		return nil, err
	}
	include, err := parsePatterns(opts.Include, len(names))
	if err != nil {
		return nil, err
	}
	t := &tree{Options: opts, style: hostpath.OfAbs(absRoot), read: read, exclude: exclude, include: include}
	t.global = sync.OnceValue(func() []rule {
		if opts.GlobalIgnore == "" {
			return nil
		}
		return t.readRules(opts.GlobalIgnore)
	})
	git := sync.OnceValue(func() gitRules { return t.rootRules(names) })
	return &Dir{tree: t, names: names, git: git}, nil
}

// parsePatterns reads what a user has typed, for a root that has depth names.
func parsePatterns(patterns []string, depth int) (*ruleList, error) {
	list := &ruleList{depth: depth}
	for _, pattern := range patterns {
		line := pattern
		if strings.HasPrefix(line, "./") {
			// In git "./name" matches nothing, but a user who types it means "/name".
			line = line[1:]
		}
		r, err := parseRule(line)
		if err != nil {
			return nil, fmt.Errorf("bad pattern %q: %w", pattern, err)
		}
		list.rules = append(list.rules, r)
	}
	return list, nil
}

// Judge decides about an entry of d. A link is not a directory.
func (d *Dir) Judge(name string, isDir bool) Verdict {
	var room [32]string // keeps the path of most entries off the heap
	names := append(append(room[:0], d.names...), name)
	switch {
	case d.tree.excludes(names, isDir):
		return Skip
	case !d.tree.Gitignore:
		return Keep
	case name == ".git":
		return Skip
	case d.includes(names, isDir):
		return Keep
	}

	git := d.git()
	switch {
	case !git.ignores(names, isDir):
		return Keep
	case isDir && (d.tree.include.reachesBelow(names) || git.repository.tracksBelow(names)):
		return Search
	}
	return Skip
}

// excludes reports whether an entry is left out for a reason that nothing takes back.
func (t *tree) excludes(names []string, isDir bool) bool {
	isHidden := strings.HasPrefix(names[len(names)-1], ".")
	return t.SkipHidden && isHidden || t.exclude.ignores(names, isDir)
}

// includes reports whether Include covers an entry of d.
func (d *Dir) includes(names []string, isDir bool) bool {
	r := d.tree.include.match(names, isDir)
	if r == nil {
		return d.included
	}
	return !r.negated
}

// Enter returns a subdirectory of d. It does not ask whether d skips it.
func (d *Dir) Enter(name string) *Dir {
	names := append(slices.Clip(d.names), name)
	git := sync.OnceValue(func() gitRules { return d.tree.rulesBelow(d.git(), names) })
	return &Dir{tree: d.tree, names: names, included: d.includes(names, true), git: git}
}
