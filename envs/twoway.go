package envs

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/awf/awf/envs/internal/twoway"
	"github.com/awf/awf/internal/text"
)

// Side names one of the two trees of a two-way sync.
type Side string

// The sides.
const (
	SideSource      Side = "source"
	SideDestination Side = "destination"
)

// TwoWayOptions adjusts [SyncTwoWay].
type TwoWayOptions struct {
	// Filter leaves parts of both trees alone. Where their ignore files disagree, what
	// the source's ignore is left alone.
	Filter
	// Prefer, unless empty, is the side that wins each conflict.
	Prefer Side
	// Checksum, NoPerms and DryRun are as in [CopyOptions].
	Checksum, NoPerms, DryRun bool
	// StateDir is the directory of this machine in which ancestors are kept. By default it is awf's own.
	StateDir string
	// OnChange and OnProgress are as in [CopyOptions]. OnChange is also told on which side the entry is.
	OnChange   func(Side, Change)
	OnProgress func(done, total int64)
}

// TwoWayReport is the outcome of a two-way sync. Its counts cover both directions.
type TwoWayReport struct {
	CopyReport
	// Conflicts holds, sorted, the paths at which the sides have changed differently.
	Conflicts []string
	// Unfinished holds the paths that failed, or kept changing, and are worth another pass.
	Unfinished []string
}

// SyncTwoWay carries to each of two directories what has changed in the other since they
// were last synced, deletions included. The destination is made if it has never existed.
//
// It compares both with their ancestor, which it keeps on this machine. A change outweighs a
// deletion. What both sides have changed differently is a conflict, and stays as it is; that
// is no error. An entry is replaced or removed only if it is still what the comparison saw.
//
// It changes nothing if the roots overlap, if one has vanished, has been replaced or has
// become empty, or if another sync of the pair is running. Failures are reported as by [Copy].
func SyncTwoWay(ctx context.Context, source, destination Location, opts TwoWayOptions) (TwoWayReport, error) {
	var s TwoWaySyncer
	defer s.Close()
	return s.Sync(ctx, source, destination, opts)
}

// TwoWaySyncer repeats [SyncTwoWay] for one pair, as after each change. It keeps other syncs
// away from the pair from its first pass until it is closed.
//
// The zero value is ready to use. Its calls must not overlap.
type TwoWaySyncer struct {
	locks []*os.File
	// ancestor is nil until it has been loaded.
	ancestor *twoway.Store
	// rootsChecked says that the roots are known not to overlap.
	rootsChecked bool
	// upToDate says that a pass has covered everything, and that none has been cut short since.
	upToDate  bool
	conflicts map[string]bool
	// stuck holds the folded paths of what a pass has had to leave, with all below it. When
	// such a path changes, nothing names what it holds.
	stuck   map[string]bool
	stopped error
}

// Sync makes one pass over everything. Every pass must be given the same places.
func (s *TwoWaySyncer) Sync(
	ctx context.Context, source, destination Location, opts TwoWayOptions,
) (TwoWayReport, error) {
	return s.SyncPaths(ctx, source, destination, nil, opts)
}

// SyncPaths is Sync for the paths, relative to the roots, that watchers of both sides have named
// since the last pass. It looks at everything if there are none, or if they are not enough to go
// by. The report's Conflicts include those of earlier passes that still stand.
func (s *TwoWaySyncer) SyncPaths(
	ctx context.Context, source, destination Location, paths []string, opts TwoWayOptions,
) (TwoWayReport, error) {
	if s.stopped != nil {
		return TwoWayReport{}, s.stopped
	}
	p, err := s.newPass(source, destination, opts)
	if err != nil {
		return TwoWayReport{}, s.stop(err)
	}
	if !s.upToDate || len(paths) == 0 || slices.Contains(paths, ".") {
		paths = nil
	}
	err = p.run(ctx, paths)
	s.upToDate = err == nil
	if err == nil {
		err = p.tally.failure()
	}
	slices.Sort(p.unfinished)
	return TwoWayReport{
		CopyReport: p.tally.report,
		Conflicts:  slices.Sorted(maps.Keys(s.conflicts)),
		Unfinished: slices.Compact(p.unfinished),
	}, err
}

// Stopped reports whether a pass has found it unsafe to go on. Every further pass fails.
func (s *TwoWaySyncer) Stopped() bool { return s.stopped != nil }

func (s *TwoWaySyncer) stop(reason error) error {
	s.stopped = reason
	return reason
}

// Close lets other syncs of the pair run. A later pass starts afresh.
func (s *TwoWaySyncer) Close() error {
	var err error
	for _, lock := range s.locks {
		err = errors.Join(err, lock.Close())
	}
	*s = TwoWaySyncer{}
	return err
}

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

// maxRounds is how often one pass tries an entry that keeps changing.
const maxRounds = 5

// ownFiles matches the files that copies keep in a tree for a while.
var ownFiles = []string{".awf-*", ".*.awf-partial"}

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
