package envs

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/awf/awf/envs/internal/copying"
	"github.com/awf/awf/envs/internal/twoway"
)

const (
	// questionsAtOnce is how many files of a side are asked about at once, to hide the round trips.
	questionsAtOnce = 256
	// racyWindow is how long after an edit another may leave a file's time as it is, on any file system.
	racyWindow = 3 * time.Second
)

// survey finds out, for one round of a two-way pass, what both sides hold.
type survey struct {
	*twoWayPass
	// scope holds the paths that it covers, with the directories above them. It is nil for everything.
	scope map[string]bool
	began time.Time
	lists [2]*listing
	roots [2]copying.Identity
	// records and states are what the planner is given.
	records twoway.Ancestor
	states  [2]twoway.Listing
	// aliases holds, for each side, the absent paths that its file system takes for those of other entries.
	aliases [2]map[string]bool
	// peeked holds, for each side, digests that were taken during the listing, and may not go with its stamps.
	peeked [2]map[string]twoway.Digest
	// again holds the paths for the next round.
	again []string
}

// survey looks at paths and at what else they bear on, or at everything if paths is nil.
func (p *twoWayPass) survey(ctx context.Context, paths []string) (*survey, error) {
	s := &survey{twoWayPass: p, began: time.Now(), aliases: [2]map[string]bool{{}, {}}}
	s.setScope(paths)
	if err := s.listAndPeek(ctx); err != nil {
		return nil, err
	}
	if s.widenScope() {
		if err := s.list(ctx); err != nil {
			return nil, err
		}
	}
	if !p.rootsChecked {
		if err := p.adoptRoots(ctx, s); err != nil {
			return nil, err
		}
	}

	s.selectRecords()
	for _, side := range twoway.Sides {
		s.takeListing(side)
	}
	for _, side := range twoway.Sides {
		if err := s.confirmAbsences(ctx, side); err != nil {
			return nil, err
		}
		s.holdLostMounts(side)
	}
	if err := p.refuseEmptyRoot(ctx, s); err != nil {
		return nil, err
	}
	return s, s.addDigests(ctx)
}

// list lists both sides at once, and checks their roots.
func (s *survey) list(ctx context.Context) error {
	paths := slices.Sorted(maps.Keys(s.scope))
	var listErrs, rootErrs [2]error
	var calls sync.WaitGroup
	for i, side := range s.sides {
		calls.Go(func() { s.lists[i], listErrs[i] = side.listPaths(ctx, s.opts.Filter, paths) })
		calls.Go(func() { s.roots[i], rootErrs[i] = side.CopyCalls().Identify(ctx, side.root) })
	}
	calls.Wait()

	for _, side := range twoway.Sides {
		err := listErrs[side]
		if err == nil {
			err = rootErrs[side]
		}
		if err != nil {
			s.lists[side] = &listing{}
		}
		if err := s.checkRoot(side, s.lists[side], s.roots[side], err); err != nil {
			return err
		}
	}
	return nil
}

func (s *survey) selectRecords() {
	if s.scope == nil {
		s.records = maps.Clone(s.ancestor.Records)
		return
	}
	s.records = twoway.Ancestor{}
	for entry := range s.scope {
		if record, known := s.ancestor.Records[entry]; known {
			s.records[entry] = record
		}
	}
}

// takeListing turns a side's listing into states.
func (s *survey) takeListing(side twoway.Side) {
	l := s.lists[side]
	s.states[side] = make(twoway.Listing, len(l.entries))
	for _, entry := range l.entries[1:] {
		state := s.stateOf(entry.FileInfo)
		if state.Kind == twoway.Dir {
			parent, _ := l.find(path.Dir(entry.Path))
			state.Mount = parent.ID.Device != entry.ID.Device
		}
		s.states[side][entry.Path] = state
		if state.Kind == twoway.Unknown {
			reason := fmt.Errorf("%s is a %s, which is not copied", s.sides[side].abs(entry.Path), entry.Kind())
			s.record(side, Change{Path: entry.Path, Action: ActionSkipped, Err: s.sides[side].withHost(reason)})
		}
		other := s.sides[side.Other()]
		if other.style.Check(entry.Path) != nil {
			s.hold(side, entry.Path)
		}
		if err := other.checkName(entry.Path); err != nil {
			s.record(side, Change{Path: entry.Path, Action: ActionFailed, Err: other.withHost(err)})
		}
	}
	for _, missed := range l.unreadable {
		s.hold(side, missed.Path)
		s.refuse(side, missed.Path, missed.Kind, missed.Message)
	}
}

func (s *survey) stateOf(info FileInfo) twoway.State {
	state := twoway.State{Size: info.Size, ModTime: info.ModTime.UnixNano(), Inode: info.ID.Inode}
	switch info.Kind() {
	case KindFile:
		state.Kind = twoway.File
		state.Mode = info.Mode
		state.Racy = info.ModTime.After(s.began.Add(-racyWindow)) && time.Until(info.ModTime) < racyWindow
	case KindSymlink:
		state.Kind = twoway.Link
		state.Digest = sha256.Sum256([]byte(info.Target))
	case KindDir:
		return twoway.State{Kind: twoway.Dir, Mode: info.Mode &^ fs.ModeDir}
	default:
		return twoway.State{Kind: twoway.Unknown}
	}
	return state
}

// hold keeps anything from happening at or below a path, because of what a side has there.
func (s *survey) hold(side twoway.Side, entry string) {
	s.states[side][entry] = twoway.State{Kind: twoway.Unknown}
}

// addDigests hashes, on both sides at once, the files whose stamps leave the plan open.
func (s *survey) addDigests(ctx context.Context) error {
	var files [2][]string
	var digests [2][][]Digest
	var errs [2][]error
	var both sync.WaitGroup
	for _, side := range twoway.Sides {
		for entry := range s.states[side] {
			now := [2]twoway.State{s.states[0][entry], s.states[1][entry]}
			if twoway.IsLoneEdit(s.records[entry], now, side, s.peeked[side][entry]) {
				continue
			}
			if twoway.NeedsDigest(s.records[entry], now, side, s.opts.Checksum) {
				files[side] = append(files[side], entry)
			}
		}
		both.Go(func() {
			digests[side], errs[side] = askEach(files[side], func(entry string) ([]Digest, error) {
				return s.sides[side].Hash(ctx, s.sides[side].abs(entry), HashOptions{})
			})
		})
	}
	both.Wait()

	for _, side := range twoway.Sides {
		for i, entry := range files[side] {
			switch err := errs[side][i]; {
			case isFatal(err):
				return s.sides[side].withHost(err)
			case err == nil && len(digests[side][i]) == 1:
				state := s.states[side][entry]
				state.Digest = twoway.Digest(digests[side][i][0])
				s.states[side][entry] = state
			case err == nil || hasVanished(err):
				s.hold(side, entry)
				s.again = append(s.again, entry)
			default:
				s.hold(side, entry)
				s.fail(side, entry, s.sides[side].withHost(err))
			}
		}
	}
	return nil
}

// fail records the failure of an entry, which a later pass may try again.
func (s *survey) fail(side twoway.Side, entry string, err error) {
	s.record(side, Change{Path: entry, Action: ActionFailed, Err: err})
	s.unfinished = append(s.unfinished, entry)
}

// holdsRecorded reports whether a side has something that the ancestor knows.
func (s *survey) holdsRecorded(side twoway.Side) bool {
	for entry := range s.states[side] {
		if _, known := s.records[entry]; known {
			return true
		}
	}
	return false
}

// hasVanished reports whether an error says that a path no longer leads to what was listed.
func hasVanished(err error) bool {
	kind := KindOf(err)
	return kind == ErrNotFound || kind == ErrNotDirectory || kind == ErrIsDirectory
}

// askEach makes a call for each entry, many at a time.
func askEach[T any](entries []string, ask func(entry string) (T, error)) ([]T, []error) {
	answers := make([]T, len(entries))
	errs := make([]error, len(entries))
	var calls errgroup.Group
	calls.SetLimit(questionsAtOnce)
	for i, entry := range entries {
		calls.Go(func() error {
			answers[i], errs[i] = ask(entry)
			return nil
		})
	}
	_ = calls.Wait() // The errors are in errs.
	return answers, errs
}
