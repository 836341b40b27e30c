package copyview

import (
	"context"
	"fmt"
	"path"
	"strings"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/envs"
)

// Sync makes to hold what from holds, and says what that took.
func (j *Job) Sync(ctx context.Context, from, to envs.Location) error {
	return j.sync(ctx, from, to, true)
}

func (j *Job) sync(ctx context.Context, from, to envs.Location, evenIfIdle bool) error {
	var r envs.CopyReport
	err := j.withBar(path.Base(envs.Abs(from.Env, from.Path)), func() (err error) {
		r, err = j.run(ctx, envs.Sync, from, to)
		return err
	})
	if !j.JSON && !j.Quiet && !j.Options.DryRun && (r.Copied+r.Deleted > 0 || evenIfIdle && err == nil) {
		fmt.Fprintf(j.Stdout, "%d copied (%d bytes), %d deleted, %d unchanged, %d failed\n", r.Copied, r.Bytes, r.Deleted, r.Unchanged, r.Failed)
	}
	return err
}

// Watch syncs now and after each change, until ctx is done or a machine is lost.
func (j *Job) Watch(ctx context.Context, from, to envs.Location) error {
	target := envs.WatchTarget{Path: from.Path, Recursive: true}
	for _, pattern := range j.Options.Exclude {
		if strings.HasPrefix(pattern, "!") {
			target.Exclude = nil // it may take back any of them
			break
		} else if !strings.ContainsAny(pattern, `/[\`) {
			target.Exclude = append(target.Exclude, pattern)
		}
	}
	if j.Options.Gitignore {
		target.Exclude = append(target.Exclude, ".git")
	}
	// Watching starts first, so that nothing changes unseen during a pass.
	watcher, err := from.Env.Watch(ctx, []envs.WatchTarget{target}, envs.WatchOptions{})
	if err != nil {
		return named(from, err)
	}
	defer watcher.Close()
	for first := true; ; first = false {
		if err := j.sync(ctx, from, to, first); ctx.Err() != nil {
			return context.Cause(ctx) // also if the pass was just in time
		} else if !cli.Silent(err) {
			return err
		}
		if _, err := watcher.Next(ctx); err != nil {
			return named(from, err)
		}
	}
}
