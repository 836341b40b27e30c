package engine

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/awf/awf/envs"
)

// Copy makes toPath in to hold the file or the tree at fromPath in from, as
// [envs.Sync] does. It neither copies nor deletes the records of runs.
func (r *Run) Copy(
	ctx context.Context, from *Env, fromPath string, to *Env, toPath string, opts envs.CopyOptions,
) (report envs.CopyReport, err error) {
	end := to.logCall(ctx, "copy", fmt.Sprintf("%s:%s to %s", from.Target(), fromPath, toPath))
	defer func() {
		detail := fmt.Sprintf("%d copied, %d unchanged, %d deleted", report.Copied, report.Unchanged, report.Deleted)
		end(callResult{detail: detail}, err)
	}()

	source, err := from.conn.scope(ctx, from.opts.Dir)
	if err != nil {
		return envs.CopyReport{}, err
	}
	defer from.conn.end()
	destination, err := to.conn.scope(ctx, to.opts.Dir)
	if err != nil {
		return envs.CopyReport{}, err
	}
	defer to.conn.end()

	src := envs.Location{Env: source, Path: fromPath}
	dst := envs.Location{Env: destination, Path: toPath}
	for _, side := range []envs.Location{src, dst} {
		if side.Env.Info().ID == localTarget {
			opts.Exclude = slices.Concat(opts.Exclude, r.excludeRecords(envs.Abs(side.Env, side.Path)))
		}
	}
	return envs.Sync(ctx, src, dst, opts)
}

// excludeRecords returns the pattern that excludes the run root from a local tree, or
// nothing if the tree does not hold it.
func (r *Run) excludeRecords(tree string) []string {
	// The root has been made, so neither call fails.
	root, _ := filepath.Abs(r.opts.Root)
	root, _ = filepath.EvalSymlinks(root)
	tree, err := filepath.EvalSymlinks(tree)
	if err != nil {
		return nil
	}
	inner, err := filepath.Rel(tree, root)
	if err != nil || !filepath.IsLocal(inner) {
		return nil
	}

	// A root within .awf takes all of .awf with it.
	if parent := filepath.Dir(inner); filepath.Base(parent) == filepath.Dir(DefaultRoot) {
		inner = parent
	}
	escape := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `)
	return []string{"/" + escape.Replace(filepath.ToSlash(inner))}
}
