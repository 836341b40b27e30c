package envs

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/awf/awf/envs/internal/hostpath"
	"github.com/awf/awf/internal/resume"
)

// Location is a file or a tree in an environment.
type Location struct {
	Env  ExecutionEnv
	Path string
}

// CopyOptions adjusts [Copy] and [Sync].
type CopyOptions struct {
	// Filter leaves parts of the source out, and protects them at the destination.
	Filter
	// Delete removes what the source lacks, unless any entry fails.
	Delete bool
	// Checksum makes Sync compare content, in place of size and time.
	Checksum bool
	// NoPerms leaves permissions to the destination: what exists keeps its mode, and what
	// is new follows the umask. Sync then takes no difference in mode for a change.
	// It is implied if either side is Windows.
	NoPerms bool
	// DryRun reports the changes, and the failures that can be foreseen, without making them.
	DryRun bool
	// OnChange is called for each entry that is copied, deleted or skipped, or that fails.
	// OnProgress is given the bytes of content so far and in all. Their calls never overlap.
	OnChange   func(Change)
	OnProgress func(done, total int64)
}

// CopyReport counts entries by their outcome, and the bytes of the files copied.
type CopyReport struct {
	Copied, Unchanged, Deleted, Skipped, Failed int
	Bytes                                       int64
}

// Copy makes to, which need not exist, hold the file or the tree at from, with
// its modes, times and symbolic links. Owners and hard links are not kept.
//
// Each file is verified and then put in place atomically, and nothing that the
// source sends can land outside to. Small files travel as one compressed stream.
// A large one goes into a hidden file beside its destination, so a copy
// that was cut resumes when it is run again. On a long link its parts also travel
// over further connections, if the environment can open them unattended.
//
// An entry that fails does not stop the others; the error then wraps the first
// failure. Errors name the machine that they come from.
func Copy(ctx context.Context, from, to Location, opts CopyOptions) (CopyReport, error) {
	return newCopier(from, to, opts).run(ctx)
}

// Sync is [Copy] that sends only what differs.
func Sync(ctx context.Context, from, to Location, opts CopyOptions) (CopyReport, error) {
	c := newCopier(from, to, opts)
	c.skipUnchanged = true
	return c.run(ctx)
}

// copier is one call of [Copy] or [Sync]. It works in these steps:
//
//  1. It lists both sides (copy_list.go), and finds what they share (copy_overlap.go)
//     and what they only spell differently (copy_spelling.go).
//  2. It plans (copy_plan.go) what to send (copy_compare.go) and what to delete
//     (copy_delete.go). A dry run then foresees the rest (copy_dryrun.go).
//  3. It sends directories, links and small files as one stream (copy_stream.go).
//  4. It sends each large file (copy_large.go) through a partial file (copy_fill.go), as it does smaller ones
//     that have an old version (copy_choice.go). Only what changed crosses (copy_delta.go), perhaps
//     over several connections (copy_lanes.go). It repeats these two steps (copy_order.go)
//     for names that the destination may take for one (copy_twins.go).
//  5. Unless something has failed, it replaces what is in the way of another kind
//     of entry (copy_obstacle.go), and deletes. It restores the times of directories.
//
// A partial pass of a [Syncer] lists only some paths (copy_partial.go), and may send a few
// files before it has listed the destination (copy_ahead.go).
//
// The failure of one entry goes to the tally (copy_report.go), and the copy goes on.
type copier struct {
	from, to side
	opts     CopyOptions
	// skipUnchanged is true for Sync.
	skipUnchanged bool
	// repeated is true for a pass of a [Syncer], whose history outlasts the pass.
	repeated bool
	history  *syncHistory
	// selected holds what a partial pass has to look at. It is nil for any other copy.
	selected selection
	tally    *copyTally
	// withheld holds the entries that have failed or must wait. Nothing at or below them is sent.
	withheld map[string]bool
	// conditions is as [UnpackOptions.If]. It is nil except in [copyEntries].
	conditions map[string]Condition
	// fanout, unless nil, shares the work at the source with other copies (copy_fanout.go).
	fanout *Fanout
}

func newCopier(from, to Location, opts CopyOptions) *copier {
	opts.NoPerms = opts.NoPerms || !sharePerms(from.Env, to.Env)
	return &copier{
		withheld: map[string]bool{},
		from:     newSide(from),
		to:       newSide(to),
		opts:     opts,
		history:  &syncHistory{},
		tally:    &copyTally{onChange: opts.OnChange, onProgress: opts.OnProgress, copied: map[string]bool{}},
	}
}

func (c *copier) run(ctx context.Context) (CopyReport, error) {
	p, err := c.makePlan(ctx)
	if err != nil {
		return c.tally.report, err
	}
	if err := c.carryOut(ctx, p); err != nil {
		return c.tally.report, err
	}
	return c.tally.report, c.tally.failure()
}

// carryOut executes the plan, or in a dry run foresees that.
func (c *copier) carryOut(ctx context.Context, p *copyPlan) error {
	if c.opts.DryRun {
		return c.recordDryRun(ctx, p)
	}
	return c.execute(ctx, p)
}

// execute carries out the plan. It returns only an error that ends the whole copy.
func (c *copier) execute(ctx context.Context, p *copyPlan) error {
	if err := c.respell(ctx, p.respellings); err != nil {
		return err
	}
	if err := c.sendChanges(ctx, p); err != nil {
		return err
	}
	if err := c.replaceObstacles(ctx, p); err != nil {
		return err
	}

	// What would be deleted may be the only copy of what has failed to arrive.
	remove := p.deletions
	if c.tally.hasFailed() {
		remove = nil
	}
	if len(p.largeFiles()) == 0 && len(p.obstacles) == 0 && len(remove) == 0 {
		return nil
	}
	// Sending the directories again restores their times, which large files and deletions change.
	return c.sendStream(ctx, p, p.pathsToSend(isDir), remove)
}

// recordFailure records that an entry failed at the destination.
func (c *copier) recordFailure(entry string, err error) {
	c.tally.record(Change{Path: entry, Action: ActionFailed, Err: c.to.withHost(err)})
}

// cleanupTimeout is how long undoing a step may take once the copy has been cancelled.
const cleanupTimeout = 10 * time.Second

// cleanupContext returns a context for undoing a step, which outlasts ctx for a while. It
// waits through an outage, unless ctx has ended.
func (s side) cleanupContext(ctx context.Context) (context.Context, context.CancelFunc) {
	link := resume.MonitorOf(s.ExecutionEnv)
	ctx, stop := link.Outlast(ctx)
	ctx, cancel := link.WithTimeout(ctx, cleanupTimeout)
	return ctx, func() {
		cancel()
		stop()
	}
}

// side is the source or the destination of a copy.
type side struct {
	ExecutionEnv
	// root is the absolute path of the file or the tree.
	root  string
	style hostpath.Style
}

func newSide(location Location) side {
	return side{ExecutionEnv: location.Env, root: Abs(location.Env, location.Path), style: styleOf(location.Env)}
}

// abs returns the absolute path of an entry.
func (s side) abs(entry string) string { return path.Join(s.root, entry) }

// withHost puts the machine's name before an error. It returns nil for nil.
func (s side) withHost(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", strings.TrimPrefix(s.Info().ID, "ssh:"), err)
}

// isFatal reports whether err ends a whole copy, rather than one file's.
func isFatal(err error) bool {
	kind := KindOf(err)
	return kind == ErrConnectionLost || kind == ErrAborted || kind == ErrTimeout
}

func invalidDestination(target, reason string) error {
	return &Error{Kind: ErrInvalid, Op: "copy to", Path: target, Err: errors.New(reason)}
}
