package engine

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/awf/awf/envs"
)

// Copy makes toPath in to hold the file or the tree at fromPath in from, as
// [envs.Sync] does. It neither copies nor deletes the records of runs.
func (r *Run) Copy(ctx context.Context, from *Env, fromPath string, to *Env, toPath string, opts envs.CopyOptions) (envs.CopyReport, error) {
	source, err := from.conn.scope(ctx, from.opts.Dir)
	if err != nil {
		return envs.CopyReport{}, err
	}
	destination, err := to.conn.scope(ctx, to.opts.Dir)
	if err != nil {
		return envs.CopyReport{}, err
	}
	for _, side := range []struct {
		env  envs.ExecutionEnv
		path string
	}{{source, fromPath}, {destination, toPath}} {
		if side.env.Info().ID == localTarget {
			opts.Exclude = append(slices.Clip(opts.Exclude), r.rootWithin(envs.Abs(side.env, side.path))...)
		}
	}
	return envs.Sync(ctx, envs.Location{Env: source, Path: fromPath}, envs.Location{Env: destination, Path: toPath}, opts)
}

// rootWithin returns the pattern that excludes the run root from a local tree, if
// that holds it.
func (r *Run) rootWithin(tree string) []string {
	root, _ := filepath.Abs(r.opts.Root) // it has been made, so these succeed
	root, _ = filepath.EvalSymlinks(root)
	tree, err := filepath.EvalSymlinks(tree)
	if err != nil {
		return nil
	}
	inner, err := filepath.Rel(tree, root)
	if err != nil || !filepath.IsLocal(inner) {
		return nil
	} else if parent := filepath.Dir(inner); filepath.Base(parent) == filepath.Dir(DefaultRoot) {
		inner = parent
	}
	return []string{"/" + strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `).Replace(inner)}
}
