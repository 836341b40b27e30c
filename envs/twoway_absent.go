package envs

import (
	"context"
	"path"

	"github.com/awf/awf/envs/internal/twoway"
)

// confirmAbsences asks a side about each path that only the other has listed. One that exists
// after all is ignored or unreadable there, which must not be taken for a deletion.
func (s *survey) confirmAbsences(ctx context.Context, side twoway.Side) error {
	if s.lists[side].canonical == "" {
		return nil // This is the new destination of a dry run.
	}
	asked := map[string]bool{}
	names := destinationNames{side: s.sides[side], dirs: map[string]map[string]bool{}}
	for {
		var missing []string
		for entry, other := range s.states[side.Other()] {
			if s.states[side][entry].Kind != twoway.Absent || other.Kind == twoway.Unknown || asked[entry] {
				continue
			}
			if dir := path.Dir(entry); dir == "." || s.states[side][dir].Kind == twoway.Dir {
				missing = append(missing, entry)
				asked[entry] = true
			}
		}
		if len(missing) == 0 {
			return nil
		}

		infos, errs := askEach(missing, func(entry string) (FileInfo, error) {
			return s.sides[side].Stat(ctx, s.sides[side].abs(entry), StatOptions{})
		})
		for i, entry := range missing {
			err := errs[i]
			if err == nil {
				err = s.takeUnlisted(ctx, side, names, Entry{Path: entry, FileInfo: infos[i]})
			}
			if isFatal(err) {
				return s.sides[side].withHost(err)
			}
			if err != nil && !hasVanished(err) {
				s.hold(side, entry)
				s.fail(side, entry, s.sides[side].withHost(err))
			}
		}
	}
}

// takeUnlisted gives a state to an entry that a side has, although its listing does not.
func (s *survey) takeUnlisted(ctx context.Context, side twoway.Side, names destinationNames, entry Entry) error {
	spelled, err := names.isListed(ctx, entry.Path)
	if err != nil {
		return err
	}
	state := s.stateOf(entry.FileInfo)
	switch {
	case !spelled:
		s.aliases[side][entry.Path] = true
	case s.opts.Gitignore && side != s.source && state.Kind == s.states[s.source][entry.Path].Kind:
		// The source does not ignore it, as when only its repository tracks the file.
		s.states[side][entry.Path] = state
		l := s.lists[side]
		l.index[entry.Path] = len(l.entries)
		l.entries = append(l.entries, entry)
	default:
		s.hold(side, entry.Path)
	}
	return nil
}

// holdLostMounts keeps an unmount within a side from being taken for the deletion of what was mounted.
func (s *survey) holdLostMounts(side twoway.Side) {
	for entry, record := range s.records {
		now := s.states[side][entry]
		isLost := record[side].Mount && !now.Mount && now.Kind != twoway.Unknown
		if isLost && s.states[side.Other()][entry].Kind == twoway.Dir {
			s.hold(side, entry)
			const reason = "it is no longer a mount point: mount it again, or exclude it for one sync"
			s.refuse(side, entry, ErrInvalid, reason)
		}
	}
}
