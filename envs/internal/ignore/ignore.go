// Package ignore decides which parts of a tree to leave out, by the rules of
// .gitignore. It does not read git's index, so a file that is tracked in spite of
// a rule is left out too.
package ignore

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
)

// Options says what to leave out. Each reason is enough by itself: a negated
// pattern in Exclude takes back only other patterns in Exclude.
type Options struct {
	// Exclude holds patterns relative to the root.
	Exclude []string
	// Gitignore leaves out what git would ignore, and .git.
	Gitignore bool
	// SkipHidden leaves out names that start with a dot.
	SkipHidden bool
	// GlobalIgnore, unless empty, is the absolute path of the user's own ignore
	// file, which counts with Gitignore. See [GlobalFile].
	GlobalIgnore string
}

// tree is what all directories below one root share.
type tree struct {
	Options
	read    func(absPath string) ([]byte, error)
	exclude *ruleList
	global  func() []rule
}

// Dir judges the entries of one directory. It is safe for concurrent use if the
// function that reads for it is.
type Dir struct {
	tree *tree
	// names is the directory's absolute path, split at its slashes.
	names    []string
	gitRules func() *ruleList
}

// Root returns the top of a tree. It reads files only through read, and only once
// they matter; one that cannot be read holds no rules. The root itself is never
// judged, even where git ignores it.
func Root(absRoot string, opts Options, read func(absPath string) ([]byte, error)) (*Dir, error) {
	names := strings.FieldsFunc(path.Clean(absRoot), func(r rune) bool { return r == '/' })
	t := &tree{Options: opts, read: read, exclude: &ruleList{depth: len(names)}}
	for _, pattern := range opts.Exclude {
		line := pattern
		if strings.HasPrefix(line, "./") {
			// In git "./name" matches nothing, but a user who types it means "/name".
			line = line[1:]
		}
		r, err := parseRule(line)
		if err != nil {
			return nil, fmt.Errorf("bad pattern %q: %w", pattern, err)
		}
		t.exclude.rules = append(t.exclude.rules, r)
	}
	t.global = sync.OnceValue(func() []rule {
		if opts.GlobalIgnore == "" {
			return nil
		}
		return t.readRules(opts.GlobalIgnore)
	})
	gitRules := sync.OnceValue(func() *ruleList { return t.rootRules(names) })
	return &Dir{tree: t, names: names, gitRules: gitRules}, nil
}

// Skips reports whether to leave out an entry of d. A link is not a directory.
func (d *Dir) Skips(name string, isDir bool) bool {
	if d.tree.SkipHidden && strings.HasPrefix(name, ".") {
		return true
	}
	var room [32]string // keeps the path of most entries off the heap
	names := append(append(room[:0], d.names...), name)
	if d.tree.exclude.ignores(names, isDir) {
		return true
	}
	return d.tree.Gitignore && (name == ".git" || d.gitRules().ignores(names, isDir))
}

// Enter returns a subdirectory of d. It does not ask whether d skips it.
func (d *Dir) Enter(name string) *Dir {
	names := append(slices.Clip(d.names), name)
	gitRules := sync.OnceValue(func() *ruleList {
		inherited, isTop := d.tree.repositoryRules(names)
		if !isTop {
			inherited = d.gitRules()
		}
		return d.tree.withGitignore(inherited, names)
	})
	return &Dir{tree: d.tree, names: names, gitRules: gitRules}
}
