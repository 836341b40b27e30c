package copyview

import (
	"context"
	"fmt"
	"path"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/text"
)

// earlierTwins gives, for each target, the paths of the earlier ones whose names differ
// from its own only in ways that some file systems ignore.
func earlierTwins(targets []envs.Location) [][]string {
	twins := make([][]string, len(targets))
	seen := map[string][]string{}
	for i, target := range targets {
		folded := text.FoldName(target.Path)
		twins[i] = seen[folded]
		seen[folded] = append(seen[folded], target.Path)
	}
	return twins
}

// unlessTwin returns a copyOne that fails where it would replace one of the twins.
func unlessTwin(copyOne copyFunc, twins []string) copyFunc {
	return func(ctx context.Context, from, to envs.Location, opts envs.CopyOptions) (envs.CopyReport, error) {
		for _, twin := range twins {
			if err := checkDistinct(ctx, to, twin); err != nil {
				return envs.CopyReport{}, named(to, err)
			}
		}
		return copyOne(ctx, from, to, opts)
	}
}

// checkDistinct fails if target and twin can both be found, but their directory lists only one.
func checkDistinct(ctx context.Context, target envs.Location, twin string) error {
	for _, file := range []string{target.Path, twin} {
		_, err := target.Env.Stat(ctx, file, envs.StatOptions{})
		if envs.KindOf(err) == envs.ErrNotFound {
			return nil
		}
		if err != nil {
			return err
		}
	}
	entries, err := envs.List(ctx, target.Env, path.Dir(twin))
	if err != nil {
		return err
	}
	listed := map[string]bool{}
	for _, entry := range entries {
		listed[entry.Name] = true
	}
	if listed[path.Base(target.Path)] && listed[path.Base(twin)] {
		return nil
	}
	reason := fmt.Errorf("this file system takes its name for that of %s: rename one", path.Base(twin))
	return &envs.Error{Kind: envs.ErrExists, Op: "copy to", Path: target.Path, Err: reason}
}
