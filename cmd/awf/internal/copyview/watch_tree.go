package copyview

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/awf/awf/envs"
)

// watchedTree is one side of a sync, and a watcher of it and of its ignore rules.
type watchedTree struct {
	envs.Watcher
	root   envs.Location
	filter envs.Filter
	// twoWay is set if the other side is watched too.
	twoWay bool
	// rootID is that of the root when it was last seen, or zero if it was no directory.
	rootID envs.FileID
	// ruleFiles holds the files, other than the tree's own, that decide what git ignores in it.
	ruleFiles []string
	// forced holds, sorted, the files that are kept only because git tracks them.
	forced []string
	// rules is the root's .gitignore, as the passes of a one-way sync have gone by it.
	rules rootRules
}

func (j *Job) watchTree(ctx context.Context, root envs.Location, twoWay bool) (*watchedTree, error) {
	root.Path = path.Clean(envs.Abs(root.Env, root.Path))
	t := &watchedTree{root: root, filter: j.Options.Filter, twoWay: twoWay}
	var err error
	if t.filter.Gitignore {
		t.ruleFiles, err = envs.GitignoreFiles(ctx, root.Env, root.Path)
	}
	// A tree that is missing may come later.
	if err != nil && envs.KindOf(err) != envs.ErrNotFound {
		return nil, err
	}

	targets := []envs.WatchTarget{{Path: root.Path, Recursive: true, Exclude: j.unwatchedNames()}}
	for _, file := range t.ruleFiles {
		targets = append(targets, envs.WatchTarget{Path: file})
	}
	// The watcher outlasts ctx, which ends when either machine is lost.
	lasting, abandon := context.WithCancel(context.WithoutCancel(ctx))
	keep := context.AfterFunc(ctx, abandon)
	t.Watcher, err = root.Env.Watch(lasting, targets, envs.WatchOptions{})
	if !keep() && err == nil {
		t.Close()
		err = context.Cause(ctx)
	}
	if err != nil {
		return nil, err
	}
	t.lookAfresh(ctx)
	return t, nil
}

// unwatchedNames returns the excluded patterns that a watch can leave out too. A watch
// understands only patterns for a single name.
func (j *Job) unwatchedNames() []string {
	var names []string
	for _, pattern := range j.Options.Exclude {
		if strings.HasPrefix(pattern, "!") {
			names = nil // a negated pattern may bring back what any other excludes
			break
		}
		if !strings.ContainsAny(pattern, `/[\`) {
			names = append(names, pattern)
		}
	}
	if j.Options.Gitignore {
		names = append(names, ".git")
	}
	return names
}

// pathsOf returns the paths, relative to the root, that a pass must look at after changes.
func (t *watchedTree) pathsOf(ctx context.Context, changes envs.Changes) []string {
	paths, enough := t.narrowDown(ctx, changes)
	if enough {
		return paths
	}
	t.lookAfresh(ctx)
	return []string{everything}
}

// narrowDown is pathsOf, but reports false if the pass must look at everything.
func (t *watchedTree) narrowDown(ctx context.Context, changes envs.Changes) (paths []string, enough bool) {
	if changes.Overflow {
		return nil, false
	}
	prefix := strings.TrimSuffix(t.root.Path, "/") + "/"
	indexChanged := false
	var ruledDirs []string
	for _, changed := range changes.Paths {
		isRuleFile := slices.Contains(t.ruleFiles, changed)
		switch {
		case changed == t.root.Path:
			if id := t.identify(ctx); id != t.rootID || id == (envs.FileID{}) {
				return nil, false
			}
		case isRuleFile && path.Base(changed) == "index":
			indexChanged = true
		case isRuleFile:
			return nil, false
		case strings.HasPrefix(changed, prefix):
			entry := changed[len(prefix):]
			paths = append(paths, entry)
			dir, name := path.Split(entry)
			if t.filter.Gitignore && name == ".gitignore" && (dir != "" || !t.hasSameRules(ctx)) {
				ruledDirs = append(ruledDirs, dir)
			}
		}
	}

	ruled, enough := t.keptWithin(ctx, ruledDirs)
	if !enough {
		return nil, false
	}
	paths = append(paths, ruled...)
	if !indexChanged {
		return paths, true
	}

	// Even git status rewrites the index, which seldom changes what is ignored.
	forced, err := envs.GitForcedFiles(ctx, t.root.Env, t.root.Path)
	paths = slices.Concat(paths, missingFrom(t.forced, forced), missingFrom(forced, t.forced))
	t.forced = forced
	return paths, err == nil
}

// keptWithin returns what is not ignored in the directories whose .gitignore has changed. Each ends
// with a slash, but the root is "". Tools put such files in their caches and packages, and a pass
// over everything would undo the work done at the destination. It reports false if one is needed.
func (t *watchedTree) keptWithin(ctx context.Context, dirs []string) (paths []string, enough bool) {
	if len(dirs) == 0 {
		return nil, true
	}
	// In a two-way sync the rules may also have hidden what only the other side holds.
	if t.twoWay || slices.Contains(dirs, "") {
		return nil, false
	}
	opts := envs.WalkOptions{Filter: t.filter, Paths: dirs}
	_, err := t.root.Env.Walk(ctx, t.root.Path, opts, func(entry envs.Entry) error {
		paths = append(paths, entry.Path)
		return nil
	})
	return paths, err == nil
}

// lookAfresh notes the state with which later changes are compared. It precedes a pass over
// everything, which reports whatever keeps the tree from being read.
func (t *watchedTree) lookAfresh(ctx context.Context) {
	t.rootID = t.identify(ctx)
	if t.filter.Gitignore {
		t.forced, _ = envs.GitForcedFiles(ctx, t.root.Env, t.root.Path)
	}
	if t.filter.Gitignore && !t.twoWay {
		t.rules = t.readRules(ctx)
	}
}

// identify returns the ID of the root, or zero if that is no directory.
func (t *watchedTree) identify(ctx context.Context) envs.FileID {
	info, err := t.root.Env.Stat(ctx, t.root.Path, envs.StatOptions{Follow: true})
	if err != nil || info.Kind() != envs.KindDir {
		return envs.FileID{}
	}
	return info.ID
}

// missingFrom returns the paths that sorted lacks.
func missingFrom(sorted, paths []string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(entry string) bool {
		_, found := slices.BinarySearch(sorted, entry)
		return found
	})
}
