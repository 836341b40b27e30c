package copyview

import (
	"context"
	"crypto/sha256"
	"path"

	"github.com/awf/awf/envs"
)

// maxComparedRules is the size of the largest .gitignore whose versions are compared.
const maxComparedRules = 1 << 20

// rootRules is a version of the .gitignore in a tree's root. It tells a change of the rules from
// a save that has left them alone, which must not undo the work done at the destination.
// The zero value stands for an unknown version.
type rootRules struct {
	stamp  rulesStamp
	digest envs.Digest
}

// rulesStamp changes with each save. It is zero if the rules are not in a regular file.
type rulesStamp struct {
	id            envs.FileID
	size, modTime int64
}

func (t *watchedTree) rulesPath() string { return path.Join(t.root.Path, ".gitignore") }

func (t *watchedTree) stampRules(ctx context.Context) rulesStamp {
	info, err := t.root.Env.Stat(ctx, t.rulesPath(), envs.StatOptions{})
	if err != nil || info.Kind() != envs.KindFile {
		return rulesStamp{}
	}
	return rulesStamp{id: info.ID, size: info.Size, modTime: info.ModTime.UnixNano()}
}

func (t *watchedTree) readRules(ctx context.Context) rootRules {
	stamp := t.stampRules(ctx)
	if stamp == (rulesStamp{}) {
		return rootRules{}
	}
	hash := sha256.New()
	if _, err := t.root.Env.Read(ctx, t.rulesPath(), hash, envs.ReadOptions{Limit: maxComparedRules}); err != nil {
		return rootRules{}
	}
	return rootRules{stamp: stamp, digest: envs.Digest(hash.Sum(nil))}
}

// hasSameRules reports whether the root's .gitignore, which has been saved, is known to hold what it held.
func (t *watchedTree) hasSameRules(ctx context.Context) bool {
	if t.rules == (rootRules{}) {
		return false
	}
	was := t.rules.digest
	t.rules = t.readRules(ctx)
	return t.rules.digest == was
}

// forgetChangedRules follows a pass. If the rules were saved meanwhile, the pass may have gone by
// a version that has since been changed back, so their content proves nothing.
func (t *watchedTree) forgetChangedRules(ctx context.Context) {
	if t.rules != (rootRules{}) && t.rules.stamp != t.stampRules(ctx) {
		t.rules = rootRules{}
	}
}
