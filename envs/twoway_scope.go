package envs

import (
	"path"
	"slices"

	"github.com/awf/awf/envs/internal/twoway"
	"github.com/awf/awf/internal/text"
)

// setScope limits the survey to paths, unless they are not enough to go by.
func (s *survey) setScope(paths []string) {
	scope := map[string]bool{}
	for _, entry := range paths {
		for ; entry != "." && entry != "/" && !scope[entry]; entry = path.Dir(entry) {
			scope[entry] = true
		}
	}
	isStuck := func(entry string) bool { return s.stuck[text.FoldName(entry)] }
	if paths == nil || slices.ContainsFunc(paths, isStuck) || s.hasNewSpelling(scope) {
		s.stuck = map[string]bool{}
		return
	}
	s.scope = scope
}

// hasNewSpelling reports whether a new path in scope folds like another. A file system
// that folds names might answer for both with one file.
func (s *survey) hasNewSpelling(scope map[string]bool) bool {
	folded := map[string]bool{}
	dirs := map[string]bool{}
	for entry := range scope {
		if _, known := s.ancestor.Records[entry]; known {
			continue
		}
		name := text.FoldName(entry)
		if folded[name] {
			return true
		}
		folded[name] = true
		dir, _ := path.Split(entry)
		dirs[dir] = true
	}
	if len(dirs) == 0 {
		return false
	}
	for entry := range s.ancestor.Records {
		if dir, _ := path.Split(entry); dirs[dir] && folded[text.FoldName(entry)] {
			return true
		}
	}
	return false
}

// widenScope adds what the ancestor has below the directories that a side has lost, since a
// watcher may name that only later. It reports whether that was anything.
func (s *survey) widenScope() bool {
	lost := map[string]bool{}
	for entry := range s.scope {
		record := s.ancestor.Records[entry]
		wasDir := record[0].Kind == twoway.Dir || record[1].Kind == twoway.Dir
		if wasDir && (!s.lists[0].hasDir(entry) || !s.lists[1].hasDir(entry)) {
			lost[entry] = true
		}
	}
	if len(lost) == 0 {
		return false
	}
	before := len(s.scope)
	for entry := range s.ancestor.Records {
		if isAtOrBelow(entry, lost) {
			s.scope[entry] = true
		}
	}
	return len(s.scope) > before
}

func isAtOrBelow(entry string, tops map[string]bool) bool {
	for entry != "." && !tops[entry] {
		entry = path.Dir(entry)
	}
	return tops[entry]
}
