package envs

import (
	"context"
	"slices"
	"time"

	"github.com/awf/awf/envs/internal/twoway"
)

// These keep a two-way sync from emptying one root because the other is empty, or soon will be.
const (
	// lookPause is the time between two looks at a root.
	lookPause = 100 * time.Millisecond
	// emptyRootLooks is how often a pass that follows others looks at an empty root before it
	// stops. A root may be empty for a moment, as while git replaces all its files.
	emptyRootLooks = 10
	// deletionBurst is how many deletions at once make it worth counting all that a root holds.
	deletionBurst = 10
)

// surveyAndPlan makes the plan of one round. A pass that follows others may have been woken by
// the start of an rm -r of a root. So if it finds deletions, it waits for their end and looks again.
func (p *twoWayPass) surveyAndPlan(ctx context.Context, paths []string) (*survey, twoway.Plan, error) {
	for waited := false; ; waited = true {
		s, err := p.survey(ctx, paths)
		if err != nil {
			return nil, twoway.Plan{}, err
		}
		plan := twoway.MakePlan(s.records, s.states, p.planOptions())
		deletes := slices.ContainsFunc(plan.Steps[0], isRemoval) || slices.ContainsFunc(plan.Steps[1], isRemoval)
		if waited || !deletes || !p.upToDate {
			return s, plan, nil
		}
		for _, side := range twoway.Sides {
			p.awaitLastDeletion(ctx, p.sides[side], plan.Steps[side.Other()])
		}
		if s.scope == nil {
			paths = nil
		}
	}
}

// awaitLastDeletion waits a moment if steps pass on a side's deletions, and after a burst of
// them for as long as the side shrinks.
func (p *twoWayPass) awaitLastDeletion(ctx context.Context, s side, steps []twoway.Step) {
	deletions := 0
	for _, step := range steps {
		if isRemoval(step) {
			deletions++
		}
	}
	if deletions == 0 {
		return
	}
	if deletions < deletionBurst {
		pauseBetweenLooks(ctx)
		return
	}

	left, err := p.countEntries(ctx, s, 0)
	for err == nil { // The next survey reports a failure.
		before := left
		pauseBetweenLooks(ctx)
		left, err = p.countEntries(ctx, s, 0)
		if left >= before {
			return
		}
	}
}

// countEntries counts what a root holds, up to limit unless that is 0.
func (p *twoWayPass) countEntries(ctx context.Context, s side, limit int) (count int, err error) {
	_, err = s.Walk(ctx, s.root, WalkOptions{Filter: p.opts.Filter, Limit: limit}, func(Entry) error {
		count++
		return nil
	})
	return count, s.withHost(err)
}

func pauseBetweenLooks(ctx context.Context) {
	select {
	case <-time.After(lookPause):
	case <-ctx.Done():
	}
}

// refuseEmptyRoot stops the sync if a side holds nothing, while the other has some of what both had.
func (p *twoWayPass) refuseEmptyRoot(ctx context.Context, s *survey) error {
	for _, side := range twoway.Sides {
		if len(s.states[side]) > 0 || !s.holdsRecorded(side.Other()) {
			continue
		}
		filled, err := p.awaitContent(ctx, p.sides[side])
		if KindOf(err) == ErrNotFound {
			return p.checkRoot(side, s.lists[side], s.roots[side], err)
		}
		if err != nil {
			return err
		}
		if !filled {
			const remedy = "if that is meant, empty the other side too, or put any file into this one"
			return p.stopFor(side, ErrInvalid, "it has become empty while the other side has not", remedy)
		}
	}
	return nil
}

// awaitContent reports whether a root that a listing showed nothing of holds something after all.
func (p *twoWayPass) awaitContent(ctx context.Context, s side) (filled bool, err error) {
	for range emptyRootLooks {
		count, err := p.countEntries(ctx, s, 1)
		if count > 0 || err != nil || !p.upToDate {
			return count > 0, err
		}
		pauseBetweenLooks(ctx)
	}
	return false, nil
}
