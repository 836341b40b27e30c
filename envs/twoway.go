package envs

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"

	"github.com/awf/awf/envs/internal/twoway"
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

// maxRounds is how often one pass tries an entry that keeps changing.
const maxRounds = 5

// ownFiles matches the files that copies keep in a tree for a while.
var ownFiles = []string{".awf-*", ".*.awf-partial"}
