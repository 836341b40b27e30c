package envs

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"sync"

	"github.com/awf/awf/envs/internal/copying"
	"github.com/awf/awf/envs/internal/twoway"
	"github.com/awf/awf/internal/disk"
	"github.com/awf/awf/internal/hint"
)

// openAncestor takes the pair's lock and loads its ancestor, unless an earlier pass has.
func (p *twoWayPass) openAncestor() error {
	dir, err := p.ancestorsDir()
	if err != nil {
		return err
	}
	p.excludeLocalDir(dir)
	file := twoway.PairFile(dir, [2]string{p.sides[0].placeName(), p.sides[1].placeName()})
	if err := p.lock(file); err != nil {
		return err
	}
	if p.ancestor != nil {
		return nil
	}

	p.ancestor, err = twoway.Load(file)
	if errors.Is(err, twoway.ErrNewerFormat) {
		return hint.With(err, "upgrade awf, or remove that file to merge the sides without deleting anything")
	}
	if err == nil && p.ancestor.Damaged {
		warning := fmt.Errorf("%s is damaged, so the sides are merged and nothing is deleted", file)
		p.record(p.source, Change{Path: ".", Action: ActionSkipped, Err: warning})
	}
	return err
}

func (p *twoWayPass) ancestorsDir() (string, error) {
	dir := p.opts.StateDir
	if dir == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", err
		}
		dir = disk.StateDir(home, os.Getenv)
	}
	return filepath.Abs(filepath.Join(dir, "ancestors"))
}

// excludeLocalDir leaves a directory of this machine out of the sync, if a root holds it.
func (p *twoWayPass) excludeLocalDir(dir string) {
	for _, side := range p.sides {
		below, err := filepath.Rel(side.root, dir)
		if side.Info().ID == "local" && err == nil && filepath.IsLocal(below) {
			literal := regexp.MustCompile(`[*?\[\\]`).ReplaceAllString(filepath.ToSlash(below), `\$0`)
			p.opts.Exclude = append(p.opts.Exclude, "/"+literal)
		}
	}
}

// lock takes the lock of an ancestor's file, unless the syncer has it. A dry run needs none.
func (p *twoWayPass) lock(file string) error {
	for _, held := range p.locks {
		if held.Name() == file+".lock" {
			return nil
		}
	}
	if p.opts.DryRun {
		return nil
	}
	lock, err := twoway.Lock(file)
	if errors.Is(err, twoway.ErrBusy) {
		err = &Error{Kind: ErrExists, Op: "sync", Path: p.sides[p.source].root, Err: err}
		return hint.With(err, "wait for it to end; awf syncs lists those that watch, and awf syncs stop ends one")
	}
	if err == nil {
		p.locks = append(p.locks, lock)
	}
	return err
}

// remember stores changes to the ancestor.
func (p *twoWayPass) remember(changes twoway.Ancestor) error {
	if p.opts.DryRun {
		return nil
	}
	err := p.ancestor.Update(changes)
	if err != nil {
		p.ancestor = nil
		return fmt.Errorf("store the ancestor: %w", err)
	}
	return nil
}

// stopFor ends the sync because of a side's root. The hint offers remedy, or a fresh start.
func (p *twoWayPass) stopFor(side twoway.Side, kind ErrorKind, reason, remedy string) error {
	s := p.sides[side]
	err := s.withHost(&Error{Kind: kind, Op: "sync", Path: s.root, Err: errors.New(reason + ", so the sync stops")})
	const advice = "%s; or, to merge the sides without deleting anything, remove %s and sync again"
	return p.stop(hint.With(err, advice, remedy, p.ancestor.Path()))
}

// hasSynced reports whether the ancestor knows the roots.
func (p *twoWayPass) hasSynced() bool { return p.ancestor.Records["."] != twoway.Record{} }

// checkRoot stops the sync unless a side's root, which has been listed or has failed with
// listErr, is the directory that the ancestor knows. Only a new destination may be missing.
func (p *twoWayPass) checkRoot(side twoway.Side, l *listing, id copying.Identity, listErr error) error {
	s := p.sides[side]
	const remedy = "put the directory back, or mount its disk"
	was := p.ancestor.Records["."][side]
	now := rootState(id)
	// Devices are numbered anew at each start, and not every file system keeps the time of creation.
	replaced := was.Inode != now.Inode || was.ModTime != now.ModTime && was.ModTime != 0 && now.ModTime != 0
	switch missing := KindOf(listErr) == ErrNotFound; {
	case missing && p.hasSynced():
		return p.stopFor(side, ErrNotFound, "it has vanished", remedy)
	case missing && side != p.source:
		return nil
	case listErr != nil:
		return s.withHost(listErr)
	case p.hasSynced() && (replaced || !isDir(l.root())):
		return p.stopFor(side, ErrInvalid, "it has been replaced since the last sync", remedy)
	case !isDir(l.root()):
		err := &Error{Kind: ErrNotDirectory, Op: "sync", Path: s.root, Err: errors.New("it is not a directory")}
		return p.stop(hint.With(s.withHost(err), "a two-way sync takes two directories"))
	}
	return nil
}

// recheckRoot is checkRoot for a root as it is now, after a survey.
func (p *twoWayPass) recheckRoot(ctx context.Context, s *survey, side twoway.Side) error {
	id, err := p.sides[side].CopyCalls().Identify(ctx, p.sides[side].root)
	return p.checkRoot(side, s.lists[side], id, err)
}

// rootState returns a root as the ancestor has it, with the time of its creation for that of its last change.
func rootState(id copying.Identity) twoway.State {
	state := twoway.State{Kind: twoway.Dir, Inode: id.Inode}
	if !id.Created.IsZero() {
		state.ModTime = id.Created.UnixNano()
	}
	return state
}

// adoptRoots prepares for the syncer's first changes. It makes the destination if that is
// missing, refuses roots that overlap, and has the ancestor know them.
func (p *twoWayPass) adoptRoots(ctx context.Context, s *survey) error {
	destination := p.source.Other()
	to := p.sides[destination]
	isNew := len(s.lists[destination].entries) == 0
	if isNew && p.opts.DryRun {
		s.lists[destination] = &listing{entries: []Entry{{Path: "."}}}
		return nil
	}
	if isNew {
		opts := MkdirOptions{Recursive: true}
		if !p.opts.NoPerms {
			opts.Mode = s.lists[p.source].root().Mode.Perm() | 0o700
		}
		if err := to.Mkdir(ctx, to.root, opts); err != nil {
			return to.withHost(err)
		}
		if err := s.list(ctx); err != nil {
			return err
		}
		if len(s.lists[destination].entries) == 0 {
			return p.stopFor(destination, ErrNotFound, "it has vanished", "put the directory back")
		}
	}
	if err := p.refuseOverlap(ctx, s); err != nil {
		if isNew {
			_ = to.Remove(ctx, to.root, RemoveOptions{}) // If it stays, it is only an empty directory.
		}
		return err
	}

	// Links and aliases give a pair other names, each with an ancestor of its own, but they share this lock.
	if err := p.lock(twoway.PairFile(filepath.Dir(p.ancestor.Path()), s.trueNames(ctx))); err != nil {
		return p.stop(err)
	}
	if err := p.takeOverPair(s); err != nil {
		return err
	}
	p.rootsChecked = true
	return nil
}

// takeOverPair has the ancestor know the roots, and makes it the latest of those that they have
// under different names. An outdated one is emptied first: to it, an edit that restores what
// it knows would seem to be no edit.
func (p *twoWayPass) takeOverPair(s *survey) error {
	roots := twoway.Record{rootState(s.roots[0]), rootState(s.roots[1])}
	var names [2]string // Unlike trueNames, these outlast a restart.
	for i, root := range roots {
		names[i] = fmt.Sprintf("%q %d %d", p.sides[i].Info().Hostname, root.Inode, root.ModTime)
	}
	pair := twoway.PairFile(filepath.Dir(p.ancestor.Path()), names)
	outdated, err := p.ancestor.IsOutdated(pair)
	if err != nil {
		return err
	}
	if outdated && p.hasSynced() {
		p.ancestor.Forget()
		const warning = "the sides were last synced under other names, so they are merged and nothing is deleted"
		p.record(p.source, Change{Path: ".", Action: ActionSkipped, Err: errors.New(warning)})
	}
	if err := p.remember(twoway.Ancestor{".": roots}); err != nil || p.opts.DryRun {
		return err
	}
	return p.ancestor.MarkLatest(pair)
}

// trueNames returns names for the roots that do not depend on how they were reached. The boot
// id tells apart the clones of one machine, which share all the rest.
func (s *survey) trueNames(ctx context.Context) (names [2]string) {
	var both sync.WaitGroup
	for i, side := range s.sides {
		both.Go(func() {
			root := s.roots[i]
			names[i] = fmt.Sprintf("%q %q %d %d", side.Info().Hostname, side.bootID(ctx), root.Device, root.Inode)
		})
	}
	both.Wait()
	return names
}

// refuseOverlap stops the sync if one root is the other, or a part of it that is not excluded.
func (p *twoWayPass) refuseOverlap(ctx context.Context, s *survey) error {
	for _, outer := range twoway.Sides {
		inner := outer.Other()
		c := newCopier(p.sides[outer].location(), p.sides[inner].location(), CopyOptions{DryRun: p.opts.DryRun})
		o := &overlap{copier: c, source: s.lists[outer], existing: s.lists[inner]}
		o.sameBoot = sync.OnceValue(func() bool { return c.maybeSameBoot(ctx) })
		for _, dir := range o.likeDestination() {
			same, err := o.isSameDir(ctx, dir, s.lists[inner].root())
			if err != nil {
				return err
			}
			if !same {
				continue
			}
			reason := fmt.Errorf("it overlaps with %s, so the sync stops", p.sides[outer].placeName())
			err = c.to.withHost(&Error{Kind: ErrInvalid, Op: "sync", Path: c.to.root, Err: reason})
			if dir.Path == "." {
				return p.stop(hint.With(err, "name two different directories"))
			}
			return p.stop(hint.With(err, "move it out of the other, or exclude /%s", dir.Path))
		}
	}
	return nil
}

func (s side) location() Location { return Location{Env: s.ExecutionEnv, Path: s.root} }
