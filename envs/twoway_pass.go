package envs

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/awf/awf/envs/internal/twoway"
	"github.com/awf/awf/internal/text"
)

// twoWayPass is one call of [TwoWaySyncer.SyncPaths]. It works in rounds of these steps:
//
//  1. It checks the roots (twoway_roots.go), and finds out what each side holds (twoway_survey.go).
//  2. It has package twoway make a plan from that and the ancestor.
//  3. It notes in the ancestor what it is about to do, does it under conditions, and notes
//     what came of it (twoway_apply.go).
//
// What has changed between the first step and the last goes into another round.
type twoWayPass struct {
	*TwoWaySyncer
	opts TwoWayOptions
	// sides is in the ancestor's order, and source says which of them the caller named first.
	sides  [2]side
	source twoway.Side
	tally  *copyTally

	// raced holds the steps that the last round could not take, because a side had changed.
	raced       map[string]twoway.Step
	isLastRound bool
	unfinished  []string
	// reported holds the paths that have failed or been skipped, which later rounds do not repeat.
	reported map[string]bool
}

func isOwnFile(entry string) bool {
	return slices.ContainsFunc(ownFiles, func(pattern string) bool {
		matches, _ := path.Match(pattern, path.Base(entry)) // The patterns are valid.
		return matches
	})
}

func (s *TwoWaySyncer) newPass(source, destination Location, opts TwoWayOptions) (*twoWayPass, error) {
	if opts.Prefer != "" && opts.Prefer != SideSource && opts.Prefer != SideDestination {
		reason := fmt.Errorf("the side to prefer is %q or %q, not %q", SideSource, SideDestination, opts.Prefer)
		return nil, &Error{Kind: ErrInvalid, Op: "sync", Err: reason}
	}
	opts.Exclude = slices.Concat(opts.Exclude, ownFiles)
	opts.NoPerms = opts.NoPerms || !sharePerms(source.Env, destination.Env)
	p := &twoWayPass{
		TwoWaySyncer: s,
		opts:         opts,
		sides:        [2]side{newSide(source), newSide(destination)},
		tally:        &copyTally{},
		reported:     map[string]bool{},
	}
	if p.sides[0].placeName() > p.sides[1].placeName() {
		slices.Reverse(p.sides[:])
		p.source = 1
	}
	return p, p.openAncestor()
}

// run syncs paths, or everything if that is nil. It returns only an error that ends the whole pass.
func (p *twoWayPass) run(ctx context.Context, paths []string) error {
	if paths != nil {
		paths = slices.DeleteFunc(slices.Clone(paths), isOwnFile)
		if len(paths) == 0 {
			return nil
		}
	}
	for round := range maxRounds {
		p.isLastRound = round == maxRounds-1
		s, plan, err := p.surveyAndPlan(ctx, paths)
		if err != nil {
			return err
		}
		if round == 0 {
			p.tally.report.Unchanged = plan.Unchanged
		}
		p.noteConflicts(s, plan.Conflicts)
		if err := p.apply(ctx, s, plan); err != nil {
			return err
		}
		paths = s.again
		if len(paths) == 0 {
			return nil
		}
	}
	p.unfinished = append(p.unfinished, paths...)
	return nil
}

func (p *twoWayPass) planOptions() twoway.Options {
	opts := twoway.Options{NoPerms: p.opts.NoPerms}
	for _, side := range twoway.Sides {
		if p.nameOf(side) == p.opts.Prefer {
			opts.Prefer = &side
		}
	}
	return opts
}

func (p *twoWayPass) nameOf(side twoway.Side) Side {
	if side == p.source {
		return SideSource
	}
	return SideDestination
}

// noteConflicts replaces the conflicts among the paths that a survey covers.
func (p *twoWayPass) noteConflicts(s *survey, conflicts []string) {
	if s.scope == nil {
		p.conflicts = map[string]bool{}
	}
	maps.DeleteFunc(p.conflicts, func(entry string, _ bool) bool { return s.scope[entry] })
	for _, entry := range conflicts {
		p.conflicts[entry] = true
		if (s.states[0][entry].Kind == twoway.Dir) != (s.states[1][entry].Kind == twoway.Dir) {
			p.markStuck(entry)
		}
	}
}

func (p *twoWayPass) markStuck(entry string) { p.stuck[text.FoldName(entry)] = true }

// record counts the outcome of one entry, and tells the caller of it.
func (p *twoWayPass) record(side twoway.Side, change Change) {
	if change.Err != nil {
		if p.reported[change.Path] {
			return
		}
		p.reported[change.Path] = true
	}
	p.tally.count(change)
	if p.opts.OnChange != nil {
		p.opts.OnChange(p.nameOf(side), change)
	}
}

// refuse records that an entry of a side cannot be synced, for a reason that retrying does not cure.
func (p *twoWayPass) refuse(side twoway.Side, entry string, kind ErrorKind, reason string) {
	err := &Error{Kind: kind, Op: "sync", Path: p.sides[side].abs(entry), Err: errors.New(reason)}
	p.record(side, Change{Path: entry, Action: ActionFailed, Err: p.sides[side].withHost(err)})
	p.markStuck(entry)
}

// placeName returns the side's root as TARGET:PATH.
func (s side) placeName() string {
	return strings.TrimPrefix(s.Info().ID, "ssh:") + ":" + path.Clean(s.root)
}
