package envs

import (
	"context"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/awf/awf/envs/internal/ignore"
)

// GitForcedFiles returns the sorted paths, relative to root, of the files that [Filter.Gitignore]
// keeps only because git tracks them. A change of an index matters to the filter only if it changes these.
func GitForcedFiles(ctx context.Context, env ExecutionEnv, root string) ([]string, error) {
	root, err := env.Canonical(ctx, root)
	if err != nil {
		return nil, err
	}
	files := &gitFiles{ctx: ctx, env: env, root: root, present: map[string]bool{}}
	search := WalkOptions{Pattern: "**/{.git,.gitignore}", Filter: Filter{Exclude: []string{"**/.git/*"}}}
	_, err = env.Walk(ctx, root, search, func(e Entry) error {
		files.present[e.Path] = true
		return nil
	})
	if err != nil {
		return nil, err
	}

	info := env.Info()
	global := ignore.GlobalFile(info.Home, info.Getenv("XDG_CONFIG_HOME"), files.read)
	opts := ignore.Options{Gitignore: true, GlobalIgnore: global}
	withIndex, err := ignore.Root(root, opts, files.read)
	if err != nil {
		return nil, err
	}
	withoutIndex, err := ignore.Root(root, opts, files.readUnlessIndex)
	if err != nil {
		return nil, err
	}

	rules := keptDirs{".": withoutIndex}
	forced := slices.DeleteFunc(withIndex.Tracked(), func(file string) bool { return rules.keeps(file, false) })
	slices.Sort(forced)
	return forced, files.fatal
}

// keptDirs holds the rules of the directories judged so far, with nil for one that is ignored.
type keptDirs map[string]*ignore.Dir

func (k keptDirs) keeps(entry string, isDir bool) bool {
	dir := path.Dir(entry)
	if _, judged := k[dir]; !judged {
		k[dir] = nil
		if k.keeps(dir, true) {
			k[dir] = k[path.Dir(dir)].Enter(path.Base(dir))
		}
	}
	return k[dir] != nil && k[dir].Judge(path.Base(entry), isDir) == ignore.Keep
}

// gitFiles reads git's files for package ignore, and spends no round trip on those that a tree lacks.
type gitFiles struct {
	ctx  context.Context
	env  ExecutionEnv
	root string
	// present holds the tree's entries that are called .git or .gitignore.
	present map[string]bool
	fatal   error
}

func (g *gitFiles) read(file string) ([]byte, error) {
	entry, inTree := strings.CutPrefix(file, g.root+"/")
	if above, _, inGitDir := strings.Cut("/"+entry, "/.git/"); inGitDir {
		entry = path.Join(".", above, ".git")
	}
	if name := path.Base(entry); inTree && (name == ".git" || name == ".gitignore") && !g.present[entry] {
		return nil, fs.ErrNotExist
	}
	content, err := ReadFile(g.ctx, g.env, file)
	if isFatal(err) {
		g.fatal = err
	}
	return content, err
}

func (g *gitFiles) readUnlessIndex(file string) ([]byte, error) {
	if path.Base(file) == "index" {
		return nil, fs.ErrNotExist
	}
	return g.read(file)
}
