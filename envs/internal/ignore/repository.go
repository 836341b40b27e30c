package ignore

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"sync"

	"github.com/awf/awf/envs/internal/hostpath"
)

// gitRules is what git goes by in one directory.
type gitRules struct {
	repository *repository
	list       *ruleList
	// inIgnoredDir says that all is ignored but what is tracked: no rule takes back a directory's content.
	inIgnoredDir bool
}

func (g gitRules) ignores(names []string, isDir bool) bool {
	matched := g.inIgnoredDir || g.list.ignores(names, isDir)
	return matched && !g.repository.index().tracks(g.repository.relative(names), isDir)
}

// A repository is a working tree of git, or a tree outside any, which tracks nothing.
type repository struct {
	// depth is how many names the path of its top has.
	depth int
	index func() index
}

// relative returns a path as the index has it.
func (r *repository) relative(names []string) string { return strings.Join(names[r.depth:], "/") }

func (r *repository) tracksBelow(dir []string) bool { return len(r.index().below(r.relative(dir))) > 0 }

// rootRules gathers the rules from the top of the repository down to the root.
// Outside a repository the root stands for the top.
func (t *tree) rootRules(root []string) gitRules {
	for top := len(root); top >= 0 && t.absolute(root[:top]) != ""; top-- {
		if rules, isTop := t.repositoryRules(root[:top]); isTop {
			for depth := top; depth <= len(root); depth++ {
				rules = t.withGitignore(rules, root[:depth])
			}
			return rules
		}
	}
	none := &repository{depth: len(root), index: func() index { return nil }}
	return t.withGitignore(gitRules{repository: none, list: &ruleList{rules: t.global(), depth: len(root)}}, root)
}

// rulesBelow returns the rules in dir, given those in its parent.
func (t *tree) rulesBelow(parent gitRules, dir []string) gitRules {
	if parent.ignores(dir, true) {
		return gitRules{repository: parent.repository, inIgnoredDir: true}
	}
	rules, isTop := t.repositoryRules(dir)
	if !isTop {
		rules = parent
	}
	return t.withGitignore(rules, dir)
}

// repositoryRules returns the rules that a repository starts with, if dir is the
// top of one. Those of a repository around it do not reach in.
func (t *tree) repositoryRules(dir []string) (rules gitRules, isTop bool) {
	own, common, isTop := t.gitDirs(t.absolute(dir))
	if !isTop {
		return gitRules{}, false
	}
	global := &ruleList{rules: t.global(), depth: len(dir)}
	list := &ruleList{rules: t.readRules(path.Join(common, "info/exclude")), depth: len(dir), weaker: global}
	tracked := sync.OnceValue(func() index {
		entries, err := readIndex(own, t.read)
		if err != nil && t.OnBadIndex != nil {
			t.OnBadIndex(fmt.Errorf("cannot tell what git tracks from %s/index: %w", own, err))
		}
		return entries
	})
	return gitRules{repository: &repository{depth: len(dir), index: tracked}, list: list}, true
}

// gitDirs finds the directory with the index, and the one with info/exclude, which linked
// worktrees share. In those and in a submodule, .git is a file that points to the first.
func (t *tree) gitDirs(top string) (own, common string, found bool) {
	own = path.Join(top, ".git")
	pointer, err := t.read(own)
	if errors.Is(err, fs.ErrNotExist) {
		return "", "", false
	}
	if err != nil {
		// .git is not a readable file, so it should be the directory itself.
		_, err = t.read(path.Join(own, "HEAD"))
		return own, own, err == nil
	}
	target, found := strings.CutPrefix(string(pointer), "gitdir: ")
	if !found {
		return "", "", false
	}
	own = t.follow(top, target)
	pointer, err = t.read(path.Join(own, "commondir"))
	if err != nil {
		return own, own, true
	}
	return own, t.follow(own, string(pointer)), true
}

// follow resolves a line that holds a path.
func (t *tree) follow(from, line string) string {
	line = t.style.Normalize(strings.TrimRight(line, "\r\n"))
	if t.style.IsAbs(line) {
		return line
	}
	return path.Join(from, line)
}

func (t *tree) withGitignore(inherited gitRules, dir []string) gitRules {
	rules := t.readRules(path.Join(t.absolute(dir), ".gitignore"))
	if len(rules) > 0 {
		inherited.list = &ruleList{rules: rules, depth: len(dir), weaker: inherited.list}
	}
	return inherited
}

func (t *tree) readRules(file string) []rule {
	content, err := t.read(file)
	if err != nil {
		return nil
	}
	return parseFile(string(content))
}

// absolute returns the path that has these names. On Windows the first is the drive.
func (t *tree) absolute(names []string) string {
	if t.style == hostpath.Windows {
		return strings.Join(names, "/")
	}
	return "/" + strings.Join(names, "/")
}
