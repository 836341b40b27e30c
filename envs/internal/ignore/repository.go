package ignore

import (
	"errors"
	"io/fs"
	"path"
	"strings"
)

// rootRules gathers the rules from the top of the repository down to the root.
// Outside a repository the root stands for the top.
func (t *tree) rootRules(root []string) *ruleList {
	for top := len(root); top >= 0; top-- {
		if list, isTop := t.repositoryRules(root[:top]); isTop {
			for depth := top; depth <= len(root); depth++ {
				list = t.withGitignore(list, root[:depth])
			}
			return list
		}
	}
	return t.withGitignore(&ruleList{rules: t.global(), depth: len(root)}, root)
}

// repositoryRules returns the rules that a repository starts with, if dir is the
// top of one. Those of a repository around it do not reach in.
func (t *tree) repositoryRules(dir []string) (list *ruleList, isTop bool) {
	gitDir, isTop := t.gitDir(absolute(dir))
	if !isTop {
		return nil, false
	}
	global := &ruleList{rules: t.global(), depth: len(dir)}
	rules := t.readRules(path.Join(gitDir, "info/exclude"))
	return &ruleList{rules: rules, depth: len(dir), weaker: global}, true
}

// gitDir finds the directory with info/exclude. In a submodule or a linked
// worktree, .git is a file that points to it.
func (t *tree) gitDir(top string) (dir string, found bool) {
	dir = path.Join(top, ".git")
	pointer, err := t.read(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return "", false
	}
	if err != nil {
		// .git is not a readable file, so it should be the directory itself.
		_, err = t.read(path.Join(dir, "HEAD"))
		return dir, err == nil
	}
	target, found := strings.CutPrefix(string(pointer), "gitdir: ")
	if !found {
		return "", false
	}
	dir = follow(top, target)
	if common, err := t.read(path.Join(dir, "commondir")); err == nil {
		dir = follow(dir, string(common))
	}
	return dir, true
}

// follow resolves a line that holds a path.
func follow(from, line string) string {
	line = strings.TrimRight(line, "\r\n")
	if path.IsAbs(line) {
		return line
	}
	return path.Join(from, line)
}

func (t *tree) withGitignore(inherited *ruleList, dir []string) *ruleList {
	rules := t.readRules(path.Join(absolute(dir), ".gitignore"))
	if len(rules) == 0 {
		return inherited
	}
	return &ruleList{rules: rules, depth: len(dir), weaker: inherited}
}

func (t *tree) readRules(file string) []rule {
	content, err := t.read(file)
	if err != nil {
		return nil
	}
	return parseFile(string(content))
}

func absolute(names []string) string { return "/" + strings.Join(names, "/") }
