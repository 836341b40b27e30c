package engine

import (
	"context"

	"github.com/awf/awf/envs"
)

// Copy makes toPath in to hold the file or the tree at fromPath in from, as
// [envs.Sync] does.
func (r *Run) Copy(ctx context.Context, from *Env, fromPath string, to *Env, toPath string, opts envs.CopyOptions) (envs.CopyReport, error) {
	source, err := from.conn.scope(ctx, from.opts.Dir)
	if err != nil {
		return envs.CopyReport{}, err
	}
	destination, err := to.conn.scope(ctx, to.opts.Dir)
	if err != nil {
		return envs.CopyReport{}, err
	}
	return envs.Sync(ctx, envs.Location{Env: source, Path: fromPath}, envs.Location{Env: destination, Path: toPath}, opts)
}
