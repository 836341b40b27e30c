package copyview

import (
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/awf/awf/cmd/awf/internal/cli"
	"github.com/awf/awf/cmd/awf/internal/foreground"
	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/hint"
	"github.com/awf/awf/internal/text"
)

// TwoWayJob is one run of awf sync --two-way. It must be closed.
type TwoWayJob struct {
	*Job
	// Prefer, unless empty, is the side that wins each conflict.
	Prefer envs.Side

	// pair outlives a connection, so that no other sync of the pair starts during an outage.
	pair envs.TwoWaySyncer
	// conflicts holds, sorted, those that stood after the last pass.
	conflicts []string
}

// twoWayReport is what --json prints for one pass.
type twoWayReport struct {
	report
	Changes   []twoWayChange `json:"changes"`
	Conflicts []string       `json:"conflicts"`
}

// twoWayChange is a change, and the side on which it was made.
type twoWayChange struct {
	change
	Side envs.Side `json:"side"`
}

// twoWayPass is one pass, and what came of it.
type twoWayPass struct {
	envs.TwoWayReport
	from, to envs.Location
	// changed holds the paths to look at, and is nil for everything.
	changed []string
	changes []twoWayChange
	// named holds the changes again, each with the name of its side before its path.
	named []envs.Change
	err   error
}

// Close lets other syncs of the pair run.
func (j *TwoWayJob) Close() error { return j.pair.Close() }

// Sync carries each side's changes to the other, and prints a summary. A conflict makes the exit code 1.
func (j *TwoWayJob) Sync(ctx context.Context, from, to envs.Location) error {
	defer j.occupyTerminal(from, to)()
	p := &twoWayPass{from: from, to: to}
	err := j.makePass(ctx, p)
	if j.printsResults() && (p.Copied+p.Deleted > 0 || p.err == nil) {
		j.printSummary(p.CopyReport)
	}
	return err
}

// Watch syncs at once and after each change of either side, until ctx is done, a machine is
// lost, or going on is not safe. It may be called again with new connections to the same places.
func (j *TwoWayJob) Watch(ctx context.Context, from, to envs.Location) error {
	defer j.occupyTerminal(from, to)()
	l, err := j.newLoop(ctx, from, to)
	if err != nil {
		return err
	}
	defer l.close()

	first := true
	return l.run(ctx, func(ctx context.Context, changed []string) (passOutcome, error) {
		p := &twoWayPass{from: from, to: to, changed: changed}
		err := j.makePass(ctx, p)
		if j.printsResults() {
			byName := j.printChanges(p.named)
			if !byName || first && (p.Copied+p.Deleted > 0 || p.err == nil) {
				j.printSummary(p.CopyReport)
			}
		}
		first = false

		outcome := passOutcome{retry: p.Unfinished, conflicts: p.Conflicts, stop: j.pair.Stopped()}
		if p.err != nil && p.Failed == 0 {
			outcome.retry = []string{everything}
		}
		return outcome, err
	})
}

// makePass makes a pass under a progress bar, and prints its failures and new conflicts.
// Its error is a silent one if that is all that went wrong.
func (j *TwoWayJob) makePass(ctx context.Context, p *twoWayPass) error {
	return j.withBar(path.Base(envs.Abs(p.from.Env, p.from.Path)), func() error {
		p.changes = []twoWayChange{}
		p.TwoWayReport, p.err = j.pair.SyncPaths(ctx, p.from, p.to, p.changed, envs.TwoWayOptions{
			Filter:     j.Options.Filter,
			Prefer:     j.Prefer,
			Checksum:   j.Options.Checksum,
			NoPerms:    j.Options.NoPerms,
			DryRun:     j.Options.DryRun,
			OnChange:   func(side envs.Side, c envs.Change) { j.noteChange(p, side, c) },
			OnProgress: j.meter(),
		})
		if err := j.printJSON(p); err != nil {
			return err
		}
		j.warnOfConflicts(p.Conflicts)

		switch {
		case envs.KindOf(p.err) == envs.ErrConnectionLost:
			return foreground.Unreachable(hint.With(p.err, "every file is whole, old or new; run it again to go on"))
		case ctx.Err() != nil:
			return p.err
		case p.err != nil && (p.Failed == 0 || j.pair.Stopped()):
			j.warn(p.err)
		}
		if p.err != nil || len(p.Conflicts) > 0 {
			return cli.Exit(cli.ExitFailure, nil)
		}
		return nil
	})
}

func (j *TwoWayJob) noteChange(p *twoWayPass, side envs.Side, c envs.Change) {
	p.changes = append(p.changes, twoWayChange{change: toChange(c), Side: side})
	place := p.to
	if side == envs.SideSource {
		place = p.from
	}
	c.Path = path.Join(place.Path, c.Path)
	if machine(place) != "local" {
		c.Path = machine(place) + ":" + c.Path
	}
	p.named = append(p.named, c)

	if c.Err != nil {
		j.warn(c.Err)
	} else if j.Options.DryRun && !j.JSON {
		fmt.Fprintf(j.Stdout, "%-6s %s\n", dryRunVerbs[c.Action], text.Escape(c.Path))
	}
}

// warnOfConflicts names the conflicts that the last pass did not have.
func (j *TwoWayJob) warnOfConflicts(conflicts []string) {
	fresh := missingFrom(j.conflicts, conflicts)
	j.conflicts = conflicts
	for i, entry := range fresh {
		err := fmt.Errorf("conflict: %s differs on the two sides, and both stay as they are", entry)
		if i == len(fresh)-1 {
			err = hint.With(err, "make them alike, delete the one to give up, or add --prefer source|destination")
		}
		j.warn(err)
	}
}

// printJSON reports a pass for --json, unless a watch has found nothing new in it.
func (j *TwoWayJob) printJSON(p *twoWayPass) error {
	idle := p.changed != nil && len(p.changes) == 0 && p.err == nil && slices.Equal(p.Conflicts, j.conflicts)
	if !j.JSON || idle {
		return nil
	}
	return j.PrintJSON(twoWayReport{
		report: report{
			Source:      name(p.from),
			Destination: name(p.to),
			Copied:      p.Copied,
			Unchanged:   p.Unchanged,
			Deleted:     p.Deleted,
			Skipped:     p.Skipped,
			Failed:      p.Failed,
			Bytes:       p.Bytes,
			Error:       errorText(p.err),
		},
		Changes:   p.changes,
		Conflicts: append([]string{}, p.Conflicts...),
	})
}
