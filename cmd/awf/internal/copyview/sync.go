package copyview

import (
	"context"
	"fmt"
	"path"
	"strings"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/envs"
)

// Sync makes the destination hold what the source holds, and prints a summary.
func (j *Job) Sync(ctx context.Context, from, to envs.Location) error {
	defer j.occupyTerminal(from, to)()
	return j.sync(ctx, envs.Sync, from, to, true)
}

// sync makes one pass. It prints a summary if something changed, or with evenIfIdle if
// the pass succeeded.
func (j *Job) sync(ctx context.Context, pass copyFunc, from, to envs.Location, evenIfIdle bool) error {
	var r envs.CopyReport
	err := j.withBar(path.Base(envs.Abs(from.Env, from.Path)), func() (err error) {
		r, err = j.run(ctx, pass, from, to)
		return err
	})
	if j.JSON || j.Quiet || j.Options.DryRun {
		return err
	}

	if r.Copied+r.Deleted > 0 || evenIfIdle && err == nil {
		fmt.Fprintf(j.Stdout, "%d copied (%d bytes), %d deleted, %d unchanged, %d failed\n",
			r.Copied, r.Bytes, r.Deleted, r.Unchanged, r.Failed)
	}
	return err
}

// Watch syncs at once and after each change, until ctx is done, a machine is lost, or
// deleting is no longer safe. It may be called again with new connections to the same places.
func (j *Job) Watch(ctx context.Context, from, to envs.Location) error {
	defer j.occupyTerminal(from, to)()

	// Watching starts first, so that nothing changes unseen during a pass.
	targets, err := j.watchTargets(ctx, from)
	if err != nil {
		return named(from, err)
	}
	watcher, err := from.Env.Watch(ctx, targets, envs.WatchOptions{})
	if err != nil {
		return named(from, err)
	}
	defer watcher.Close()

	for first := true; ; first = false {
		err := j.sync(ctx, j.syncer.Sync, from, to, first)
		if ctx.Err() != nil {
			return context.Cause(ctx) // even if the pass finished in time
		}
		// A silent error stands for files that failed, which the next pass tries again.
		if !cli.Silent(err) || j.syncer.Stopped() {
			return err
		}
		if _, err := watcher.Next(ctx); err != nil {
			return named(from, err)
		}
	}
}

// watchTargets returns the source, and the files that decide what git ignores in it.
func (j *Job) watchTargets(ctx context.Context, from envs.Location) ([]envs.WatchTarget, error) {
	targets := []envs.WatchTarget{{Path: from.Path, Recursive: true, Exclude: j.unwatchedNames()}}
	if !j.Options.Gitignore {
		return targets, nil
	}
	files, err := envs.GitignoreFiles(ctx, from.Env, from.Path)
	if envs.KindOf(err) == envs.ErrNotFound {
		return targets, nil // The source may come later.
	}
	for _, file := range files {
		targets = append(targets, envs.WatchTarget{Path: file})
	}
	return targets, err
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
