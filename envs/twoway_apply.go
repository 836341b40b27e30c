package envs

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/awf/awf/envs/internal/twoway"
	"github.com/awf/awf/internal/text"
)

// apply carries out a plan. It returns only an error that ends the whole pass.
func (p *twoWayPass) apply(ctx context.Context, s *survey, plan twoway.Plan) error {
	racedBefore := p.raced
	p.raced = map[string]twoway.Step{}
	if err := p.remember(plan.Records); err != nil {
		return err
	}
	for _, to := range []twoway.Side{p.source.Other(), p.source} {
		d := &delivery{survey: s, to: to, racedBefore: racedBefore, outcomes: twoway.Ancestor{}}
		steps := d.withoutTwins(plan.Steps[to])
		if p.opts.DryRun {
			d.foresee(steps)
			continue
		}
		if err := d.run(ctx, steps); err != nil {
			return err
		}
	}
	return nil
}

func isRemoval(step twoway.Step) bool { return step.New.Kind == twoway.Absent }

// delivery takes the steps of a plan that change one side.
type delivery struct {
	*survey
	to          twoway.Side
	racedBefore map[string]twoway.Step
	// outcomes holds the records of the steps whose outcome is known.
	outcomes twoway.Ancestor
}

// withoutTwins leaves out the new entries whose names the side may take for those of others.
// Of several new ones that fold alike, one goes now, so that the next round can see the side's answer.
func (d *delivery) withoutTwins(steps []twoway.Step) []twoway.Step {
	removed := map[string]bool{}
	for _, step := range steps {
		if isRemoval(step) {
			removed[text.FoldName(step.Path)] = true
		}
	}
	created := map[string]bool{}
	withheld := map[string]bool{}
	return slices.DeleteFunc(steps, func(step twoway.Step) bool {
		if step.Old.Kind != twoway.Absent {
			return false
		}
		folded := text.FoldName(step.Path)
		switch {
		case isAtOrBelow(step.Path, withheld):
		case d.aliases[d.to][step.Path] && !removed[folded]:
			const reason = "this file system takes its name for that of another: rename or exclude one"
			d.refuse(d.to, step.Path, ErrExists, reason)
		case created[folded] && !d.opts.DryRun:
			d.markStuck(step.Path)
			d.again = append(d.again, step.Path)
		default:
			created[folded] = true
			return false
		}
		withheld[step.Path] = true
		return true
	})
}

// foresee records the changes that steps would make.
func (d *delivery) foresee(steps []twoway.Step) {
	for _, step := range steps {
		change := Change{Path: step.Path, Action: ActionCopied}
		switch step.New.Kind {
		case twoway.Absent:
			change.Action = ActionDeleted
		case twoway.File:
			change.Size = step.New.Size
		}
		d.record(d.to, change)
	}
}

func (d *delivery) run(ctx context.Context, steps []twoway.Step) error {
	if len(steps) == 0 {
		return nil
	}
	if slices.ContainsFunc(steps, isRemoval) {
		// If the other root was moved away during the survey, all the rest of it seemed deleted.
		if err := d.recheckRoot(ctx, d.survey, d.to.Other()); err != nil {
			return err
		}
	}
	pending := map[string]twoway.Step{}
	intents := twoway.Ancestor{}
	for _, step := range steps {
		pending[step.Path] = step
		intents[step.Path] = step.Intent(d.to)
	}
	if err := d.remember(intents); err != nil {
		return err
	}

	opts := CopyOptions{NoPerms: d.opts.NoPerms, OnProgress: d.opts.OnProgress}
	opts.OnChange = func(change Change) {
		// The other machine is believed only about what it was asked to do.
		if step, asked := pending[change.Path]; asked {
			delete(pending, change.Path)
			d.settle(step, change)
		}
	}
	from, to := d.sides[d.to.Other()], d.sides[d.to]
	_, copyErr := copyEntries(ctx, from.location(), to.location(), d.entryList(steps), opts)
	if err := d.remember(d.outcomes); err != nil {
		return err
	}
	if errors.Is(copyErr, ErrChanged) || KindOf(copyErr) == ErrNotFound {
		// A root has changed. The next round says how, or finds that it was only the mode.
		d.again = slices.AppendSeq(d.again, maps.Keys(pending))
		return nil
	}
	// What is left lies below a directory that failed, and follows that directory.
	for entry := range pending {
		d.followParent(entry)
	}
	return copyErr
}

// followParent gives an entry another try whenever a directory above it gets one.
func (d *delivery) followParent(entry string) {
	if slices.ContainsFunc(parentsOf(entry), func(dir string) bool { return d.raced[dir].Path != "" }) {
		d.again = append(d.again, entry)
	}
}

// entryList turns steps into a copy, each of whose changes has what the survey saw for its condition.
func (d *delivery) entryList(steps []twoway.Step) entryList {
	root := d.lists[d.to].root().FileInfo
	list := entryList{conditions: map[string]Condition{".": {Info: &root}}}
	for _, step := range steps {
		if info, exists := d.lists[d.to.Other()].find(step.Path); exists {
			list.send = append(list.send, Entry{Path: step.Path, FileInfo: info})
		} else {
			list.remove = append(list.remove, step.Path)
		}
		old, exists := d.lists[d.to].find(step.Path)
		if !exists {
			continue
		}
		condition := Condition{Info: &old}
		if digest := Digest(step.Old.Digest); step.Old.Kind == twoway.File && digest != (Digest{}) {
			condition.Digest = &digest
		}
		list.conditions[step.Path] = condition
	}
	return list
}

// settle records the outcome of a step.
func (d *delivery) settle(step twoway.Step, change Change) {
	switch {
	case change.Action == ActionDeleted && isRemoval(step):
		d.outcomes[step.Path] = twoway.Record{}
		d.record(d.to, change)
	case change.Action == ActionCopied && change.Stored != nil:
		d.outcomes[step.Path] = d.recordOf(step, *change.Stored)
		d.record(d.to, change)
	case errors.Is(change.Err, ErrChanged) || hasVanished(change.Err):
		d.settleRace(step, change)
	default:
		if step.New.Kind == twoway.Dir {
			d.markStuck(step.Path)
		}
		d.fail(d.to, step.Path, change.Err)
	}
}

// recordOf describes an entry as it was read and as it was left, not as a later look might find it.
func (d *delivery) recordOf(step twoway.Step, stored Stored) twoway.Record {
	from, to := d.stateOf(stored.Source), d.stateOf(stored.Info)
	from.Mount, to.Mount = step.New.Mount, step.Old.Mount
	switch from.Kind {
	case twoway.File:
		from.Inode = step.New.Inode
		from.Digest = twoway.Digest(stored.Digest)
		to.Digest = from.Digest
	case twoway.Link:
		from.Size, from.ModTime, from.Inode = step.New.Size, step.New.ModTime, step.New.Inode
	}
	var record twoway.Record
	record[d.to], record[d.to.Other()] = to, from
	return record
}

// settleRace deals with a step that was not taken, because a side was not as the survey saw it.
func (d *delivery) settleRace(step twoway.Step, change Change) {
	// The old record holds again. Spoiling its stamp has the next round compare the content.
	record := d.records[step.Path]
	if errors.Is(change.Err, ErrChanged) && record[d.to].Kind == twoway.File {
		record[d.to].ModTime = 0
	}
	d.outcomes[step.Path] = record

	before, repeated := d.racedBefore[step.Path]
	before.Old.Racy, before.New.Racy = step.Old.Racy, step.New.Racy
	switch {
	case !repeated || before != step:
		d.raced[step.Path] = step
		d.again = append(d.again, step.Path)
		if step.Old.Kind == twoway.Dir {
			d.markStuck(step.Path) // Only a look at everything shows what is new in it.
		}
	case step.Old.Kind == twoway.Dir && isRemoval(step):
		// It holds what is excluded, and stays for the sake of that.
	case step.Old.Kind == twoway.Dir && step.New.Kind != twoway.Dir:
		to := d.sides[d.to]
		reason := fmt.Errorf("%s holds what is excluded: remove that, and it can be replaced", to.abs(step.Path))
		d.record(d.to, Change{Path: step.Path, Action: ActionSkipped, Err: to.withHost(reason)})
		d.conflicts[step.Path] = true
		d.markStuck(step.Path)
	default:
		d.raced[step.Path] = step
		d.again = append(d.again, step.Path)
		if d.isLastRound {
			d.fail(d.to, step.Path, change.Err)
		}
	}
}
