// Package subset chooses a few paths of a tree, so that a walk need not read the rest.
package subset

import (
	"path"
	"strings"

	"github.com/awf/awf/internal/text"
)

// Set holds chosen paths and the directories above them. It folds names, because
// a file system may know a path under another spelling. A nil Set holds everything.
type Set struct {
	paths map[string]bool
	// trees holds the paths that were chosen with all beneath them.
	trees map[string]bool
}

// Of returns the set of paths, which are relative to the tree's root. One that ends with
// a slash stands for all beneath it too. Without paths, the set is nil.
func Of(paths []string) *Set {
	if len(paths) == 0 {
		return nil
	}
	s := &Set{paths: map[string]bool{}, trees: map[string]bool{}}
	for _, chosen := range paths {
		entry := text.FoldName(path.Clean(chosen))
		if strings.HasSuffix(chosen, "/") {
			s.trees[entry] = true
		}
		for ; !s.paths[entry]; entry = path.Dir(entry) {
			s.paths[entry] = true
		}
	}
	return s
}

// Has reports whether a clean, relative path is in the set.
func (s *Set) Has(entry string) bool {
	if s == nil {
		return true
	}
	entry = text.FoldName(entry)
	if s.paths[entry] {
		return true
	}
	for len(s.trees) > 0 && entry != "." {
		entry = path.Dir(entry)
		if s.trees[entry] {
			return true
		}
	}
	return false
}
