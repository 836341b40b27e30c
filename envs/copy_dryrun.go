package envs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
)

// dryRun foresees what execute would do with a plan, without changing anything. It knows
// of what is in the way and of permissions, but not of a disk that would fill up.
type dryRun struct {
	*copier
	plan *copyPlan
	// dirChecks holds, for each directory of the destination, why its entries cannot be changed.
	dirChecks map[string]func() error
}

// recordDryRun records the changes and the failures that execute would. It returns only
// an error that would end the whole copy.
func (c *copier) recordDryRun(ctx context.Context, p *copyPlan) error {
	d := &dryRun{copier: c, plan: p, dirChecks: map[string]func() error{}}
	for _, entry := range p.existing.entries {
		if isDir(entry) {
			d.dirChecks[entry.Path] = sync.OnceValue(func() error { return d.checkDir(ctx, entry) })
		}
	}
	if isDir(p.source.root()) && len(p.existing.entries) == 0 {
		if err := d.checkNew(ctx, c.to.root); err != nil {
			return c.to.withHost(err)
		}
	}

	unhindered := slices.DeleteFunc(slices.Clone(p.changed), func(e Entry) bool { return p.isHindered[e.Path] })
	if err := d.recordSends(ctx, unhindered); err != nil {
		return err
	}
	for _, o := range p.obstacles {
		if err := d.recordReplacement(ctx, o); err != nil {
			return err
		}
	}
	if c.tally.hasFailed() {
		return nil
	}
	return d.recordDeletions(ctx, p.deletions)
}

func (d *dryRun) recordReplacement(ctx context.Context, o obstacle) error {
	if d.tally.hasFailed() {
		d.recordObstacleStays(o)
		return nil
	}
	d.tally.holdCopies()
	err := d.recordSends(ctx, o.sends())
	arrived := err == nil && !d.tally.hasFailed()
	d.tally.settleCopies(arrived)
	if !arrived {
		return err
	}
	return d.recordDeletions(ctx, o.holds)
}

func (d *dryRun) recordSends(ctx context.Context, entries []Entry) error {
	failures := make([]error, len(entries))
	var checks errgroup.Group
	checks.SetLimit(comparisonsAtOnce)
	for i, entry := range entries {
		checks.Go(func() error {
			failures[i] = d.checkSend(ctx, entry)
			return nil
		})
	}
	_ = checks.Wait() // The errors are in failures.

	failed := map[string]bool{}
	for i, entry := range entries {
		switch {
		case isFatal(failures[i]):
			return failures[i]
		case failed[path.Dir(entry.Path)]:
			failed[entry.Path] = true // The failure of its directory stands for it.
		case failures[i] != nil:
			failed[entry.Path] = true
			d.tally.record(Change{Path: entry.Path, Action: ActionFailed, Err: failures[i]})
		case entry.Kind() == KindFile:
			d.tally.record(Change{Path: entry.Path, Action: ActionCopied, Size: entry.Size})
		default:
			d.tally.record(Change{Path: entry.Path, Action: ActionCopied})
		}
	}
	return nil
}

// recordDeletions leaves out the directories that would stay, for holding what is protected.
func (d *dryRun) recordDeletions(ctx context.Context, paths []string) error {
	stays, err := d.findStaying(ctx, d.plan.existing, paths)
	if err != nil {
		return err
	}
	for _, entry := range slices.Backward(paths) {
		err := d.checkParent(ctx, entry)
		switch {
		case isFatal(err):
			return d.to.withHost(err)
		case err != nil:
			d.recordFailure(entry, err)
			stays[path.Dir(entry)] = true
		case stays[entry]:
			stays[path.Dir(entry)] = true
		default:
			d.tally.record(Change{Path: entry, Action: ActionDeleted})
		}
	}
	return nil
}

// checkSend returns why an entry would not arrive, with the name of the machine to blame.
func (d *dryRun) checkSend(ctx context.Context, entry Entry) error {
	// What everyone may read needs no round trip.
	if entry.Kind() == KindFile && entry.Mode&0o444 != 0o444 {
		if _, err := d.from.Read(ctx, d.from.abs(entry.Path), io.Discard, ReadOptions{Length: 1}); err != nil {
			return d.from.withHost(err)
		}
	}
	if entry.Path != "." {
		return d.to.withHost(d.checkEntry(ctx, entry))
	}
	if isDir(entry) {
		return nil
	}
	return d.to.withHost(d.checkRootFile(ctx, entry))
}

// checkEntry returns why the destination would refuse an entry below the root.
func (d *dryRun) checkEntry(ctx context.Context, entry Entry) error {
	old, exists := d.plan.existing.find(entry.Path)
	overDir := exists && old.Kind() == KindDir
	switch {
	case isDir(entry) && overDir:
		return nil
	case isDir(entry) && exists && !d.skipUnchanged && !d.opts.Delete:
		return d.refusal(entry.Path, ErrNotDirectory, fmt.Sprintf("a %s is in the way of this directory", old.Kind()))
	case overDir && !d.plan.isHindered[entry.Path]:
		for _, err := range d.to.ReadDir(ctx, d.to.abs(entry.Path)) {
			if isFatal(err) {
				return err
			}
			return d.refusal(entry.Path, ErrIsDirectory, "a directory that is not empty is in its way")
		}
	}

	err := d.checkParent(ctx, entry.Path)
	fileOverFile := exists && old.Kind() == KindFile && entry.Kind() == KindFile
	if err != nil && fileOverFile && d.to.checkWritable(ctx, d.to.abs(entry.Path)) == nil {
		return nil // A file that cannot be replaced is written in place.
	}
	return err
}

// checkRootFile returns why the destination would refuse a source that is no directory.
func (d *dryRun) checkRootFile(ctx context.Context, entry Entry) error {
	if entry.Kind() != KindFile {
		return d.refusal(".", ErrInvalid, "the source is neither a file nor a directory")
	}
	old, exists := d.plan.existing.find(".")
	switch {
	case !exists:
		return d.checkNew(ctx, path.Dir(d.to.followDangling(ctx, d.to.root)))
	case old.Kind() == KindDir:
		return d.refusal(".", ErrIsDirectory, "is a directory")
	case old.Kind() != KindFile:
		return d.refusal(".", ErrInvalid, fmt.Sprintf("is a %s, not a regular file", old.Kind()))
	case d.to.checkWritable(ctx, d.to.root) == nil:
		return nil // A file that cannot be replaced is written in place.
	}
	return d.to.checkWritable(ctx, path.Dir(d.plan.existing.canonical))
}

// followDangling returns the missing file that links lead to, or file itself if it is no link.
func (s side) followDangling(ctx context.Context, file string) string {
	const maxLinksInARow = 40 // as on Linux
	for range maxLinksInARow {
		link, err := s.Stat(ctx, file, StatOptions{})
		if err != nil || link.Kind() != KindSymlink {
			break
		}
		dir, err := s.Canonical(ctx, path.Dir(file))
		if err != nil {
			break
		}
		file = link.Target
		if !s.style.IsAbs(file) {
			file = path.Join(dir, file)
		}
	}
	return file
}

// checkNew returns why nothing could be put into dir, which is made if it is missing.
func (d *dryRun) checkNew(ctx context.Context, dir string) error {
	for ; ; dir = path.Dir(dir) {
		err := d.to.checkWritable(ctx, dir)
		if KindOf(err) != ErrNotFound || d.to.isRoot(dir) {
			return err
		}
		if _, err := d.to.Stat(ctx, dir, StatOptions{}); err == nil {
			return &Error{Kind: ErrExists, Op: "copy to", Path: dir, Err: errors.New("it is a link that leads nowhere")}
		}
	}
}

// checkParent returns why an entry could not be added to its directory, or taken from it.
func (d *dryRun) checkParent(ctx context.Context, entry string) error {
	dir := path.Dir(entry)
	checkDir, dirExists := d.dirChecks[dir]
	if !dirExists {
		return nil
	}
	err := checkDir()
	if KindOf(err) == ErrPermissionDenied {
		return d.refusal(entry, ErrPermissionDenied, "its directory cannot be written to")
	}
	if err != nil {
		return err
	}

	parent, _ := d.plan.existing.find(dir)
	old, exists := d.plan.existing.find(entry)
	if exists && parent.Mode&fs.ModeSticky != 0 && !d.to.mayChmod(parent) && !d.to.mayChmod(old) {
		return d.refusal(entry, ErrPermissionDenied, "it is another user's, in a sticky directory")
	}
	return nil
}

// checkDir allows for the access that a copy grants itself to the user's own directories.
func (d *dryRun) checkDir(ctx context.Context, dir Entry) error {
	if dir.Mode&0o700 != 0o700 && d.to.mayChmod(dir.FileInfo) {
		return nil
	}
	return d.to.checkWritable(ctx, d.to.abs(dir.Path))
}

func (d *dryRun) refusal(entry string, kind ErrorKind, reason string) error {
	return &Error{Kind: kind, Op: "copy to", Path: d.to.abs(entry), Err: errors.New(reason)}
}

// checkWritable returns an error unless file exists and the user may write to it.
func (s side) checkWritable(ctx context.Context, file string) error {
	return s.CopyCalls().CheckWritable(ctx, file)
}

// mayChmod reports whether the user has an owner's rights over a file.
func (s side) mayChmod(file FileInfo) bool {
	uid := s.Info().UID
	return uid == 0 || uid == file.UID
}
