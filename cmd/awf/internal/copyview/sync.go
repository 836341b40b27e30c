package copyview

import (
	"context"
	"fmt"
	"path"

	"github.com/awf/awf/envs"
)

// Sync makes the destination hold what the source holds, and prints a summary.
func (j *Job) Sync(ctx context.Context, from, to envs.Location) error {
	defer j.occupyTerminal(from, to)()
	pass := envs.Sync
	if j.Fanout != nil {
		pass = j.Fanout.Sync
	}
	r, err := j.sync(ctx, pass, from, to)
	if j.printsResults() && (r.Copied+r.Deleted > 0 || err == nil) {
		j.printSummary(r)
	}
	return err
}

// sync makes one pass under a progress bar.
func (j *Job) sync(ctx context.Context, pass copyFunc, from, to envs.Location) (r envs.CopyReport, err error) {
	err = j.withBar(path.Base(envs.Abs(from.Env, from.Path)), func() (err error) {
		r, err = j.run(ctx, pass, from, to)
		return err
	})
	return r, err
}

func (j *Job) printsResults() bool { return !j.JSON && !j.Quiet && !j.Options.DryRun }

func (j *Job) printSummary(r envs.CopyReport) {
	fmt.Fprintf(j.Stdout, "%d copied (%d bytes), %d deleted, %d unchanged, %d failed\n",
		r.Copied, r.Bytes, r.Deleted, r.Unchanged, r.Failed)
}

// Watch syncs at once and after each change, until ctx is done, a machine is lost, or
// deleting is no longer safe. It may be called again with new connections to the same places.
func (j *Job) Watch(ctx context.Context, from, to envs.Location) error {
	defer j.occupyTerminal(from, to)()
	l, err := j.oneWayLoop(ctx, from, to)
	if err != nil {
		return err
	}

	first := l.changed[everything]
	err = l.run(ctx, func(ctx context.Context, changed []string) (passOutcome, error) {
		pass := &oneWayPass{syncer: &j.syncer, changed: changed}
		j.hidesIdle = changed != nil
		r, err := j.sync(ctx, pass.run, from, to)
		if j.printsResults() {
			byName := j.printChanges(pass.changes)
			if !byName || first && (r.Copied+r.Deleted > 0 || err == nil) {
				j.printSummary(r)
			}
		}
		first = false
		if changed == nil {
			j.interrupted.destination = identifyDestination(ctx, to)
		}
		return passOutcome{retry: pass.failed, stop: j.syncer.Stopped()}, err
	})
	j.keepIfInterrupted(ctx, l, err)
	return err
}

// oneWayPass is one pass of a watch, and what came of it.
type oneWayPass struct {
	syncer  *envs.Syncer
	changed []string
	changes []envs.Change
	failed  []string
}

func (p *oneWayPass) run(ctx context.Context, from, to envs.Location, opts envs.CopyOptions) (envs.CopyReport, error) {
	onChange := opts.OnChange
	opts.OnChange = func(c envs.Change) {
		onChange(c)
		p.changes = append(p.changes, c)
		if c.Action == envs.ActionFailed {
			p.failed = append(p.failed, c.Path)
		}
	}
	r, err := p.syncer.SyncPaths(ctx, from, to, p.changed, opts)
	if err == nil || r.Failed > 0 {
		return r, err
	}
	// The pass has failed as a whole.
	p.failed = p.changed
	if p.changed == nil {
		p.failed = []string{everything}
	}
	return r, err
}
