package envs

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"path"
	"strings"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/awf/awf/envs/internal/chunk"
	"github.com/awf/awf/envs/internal/partial"
	"github.com/awf/awf/internal/fdlimit"
)

// maxStem is how many bytes of a file's name go into that of a hidden file beside it,
// which must stay within the 255 that file systems allow.
const maxStem = 200

// bytesAtOnce is the size of the files that are copied at once, so that their round trips overlap.
// A larger file goes alone.
const bytesAtOnce = 128 * minDeltaSize

// sourceError marks a failure as the source's. Any other is the destination's.
type sourceError struct{ error }

func (e sourceError) Unwrap() error { return e.error }

func asSourceError(err error) error {
	if err == nil {
		return nil
	}
	return sourceError{err}
}

// copyLargeFiles copies files through partial files, and records the outcome of each.
// It returns only an error that ends the whole copy.
func (c *copier) copyLargeFiles(ctx context.Context, entries []Entry) error {
	if len(entries) == 0 {
		return nil
	}
	lanes, closeLanes := c.newLanePool(ctx)
	defer closeLanes()

	room := semaphore.NewWeighted(bytesAtOnce)
	slots := fdlimit.NewSlots()
	group, ctx := errgroup.WithContext(ctx)
	var stopped error
	for _, entry := range entries {
		weight := min(entry.Size, bytesAtOnce)
		stopped = room.Acquire(ctx, weight)
		if stopped != nil {
			break
		}
		release, err := slots.Acquire(ctx)
		if err != nil {
			stopped = err
			break
		}
		group.Go(func() error {
			defer room.Release(weight)
			defer release()
			f := &fileCopy{copier: c, lanes: lanes, entry: entry.Path}
			err := f.copy(ctx, entry)
			copied := Change{Path: entry.Path, Action: ActionCopied, Size: f.version.Size, Stored: f.stored}
			return c.recordLargeFile(copied, err)
		})
	}
	if err := group.Wait(); err != nil || stopped == nil {
		return err
	}
	return c.to.withHost(&Error{Kind: KindOf(stopped), Op: "copy to", Path: c.to.root, Err: stopped})
}

// recordLargeFile records that a file was copied, or else err. It returns an error that ends the whole copy.
func (c *copier) recordLargeFile(copied Change, err error) error {
	source, atSource := errors.AsType[sourceError](err)
	switch {
	case err == nil:
		c.tally.record(copied)
	case isFatal(err) && atSource:
		return c.from.withHost(source.error)
	case isFatal(err):
		return c.to.withHost(err)
	case atSource:
		c.tally.recordSourceFailure(copied.Path, c.from.withHost(source.error))
	default:
		c.recordFailure(copied.Path, err)
	}
	return nil
}

// copy copies the file as it is now, which may no longer be as it was listed.
func (f *fileCopy) copy(ctx context.Context, listed Entry) (err error) {
	f.version, err = f.sourceVersion(ctx, f.entry, nil)
	if err != nil {
		return err
	}
	growth := f.version.Size - listed.Size
	if f.version.Size < 0 || growth < 0 && f.version.ModTime.Equal(listed.ModTime) {
		return f.invalidSource("it holds less than its size says")
	}
	f.tally.addTotal(growth)

	// The listed size has decided how many files share the memory for lists of chunks.
	f.useOld = !f.isWithinOneMachine() && growth < bytesAtOnce
	err = f.assemble(ctx)
	if f.useOld && f.mayBlameOld(err) {
		f.useOld = false
		err = f.assemble(ctx)
	}
	if isMismatch(err) {
		return f.invalidSource("it, or its copy, changed while it was being copied")
	}
	return err
}

func (f *fileCopy) invalidSource(reason string) error {
	return asSourceError(&Error{Kind: ErrInvalid, Op: "read", Path: f.from.abs(f.entry), Err: errors.New(reason)})
}

// mayBlameOld reports whether err may come from a change to the old version while it was in use.
func (f *fileCopy) mayBlameOld(err error) bool {
	failure, ok := errors.AsType[*Error](err)
	return ok && !isFatal(err) && (failure.Op == partial.OpReuse || failure.Op == partial.OpVerify)
}

func isMismatch(err error) bool {
	failure, ok := errors.AsType[*Error](err)
	return ok && failure.Op == partial.OpVerify
}

// assemble has the destination open a partial file, fills it, and has it verified and put in place. If
// the copy of a large file is cut off, its partial file stays for the next copy to go on with.
func (f *fileCopy) assemble(ctx context.Context) error {
	f.scheme = chunk.Scheme{Seed: rand.Uint64(), Size: f.version.Size}
	reading, stopReading := context.WithCancel(ctx)
	defer f.background.Wait()
	defer stopReading()
	f.begin(reading)

	var fillErr error
	fill := func(ctx context.Context, opened partial.Opened) (partial.Filled, error) {
		defer context.AfterFunc(ctx, stopReading)()
		f.partial = opened
		var sum chunk.Hash
		sum, fillErr = f.fill(ctx)
		if isFatal(fillErr) {
			return partial.Filled{}, fillErr
		}
		// After any other failure no copy can resume this one, and the partial file may be what fills the disk.
		return partial.Filled{Whole: fillErr == nil, Seed: f.scheme.Seed, Sum: sum}, nil
	}
	file := partial.File{
		Path:        f.entry,
		PartialName: path.Base(f.partialPath(f.entry, f.to.abs(f.entry))),
		Source:      f.version,
		NoPerms:     f.opts.NoPerms,
		Large:       f.isLarge(),
	}
	onlyIf := f.conditionsFor(f.entry)
	stored, err := f.to.CopyCalls().Assemble(ctx, f.to.root, file, onlyIf, fill)
	switch {
	case isFatal(fillErr):
		return fillErr
	case err != nil:
		return err
	case fillErr == nil && onlyIf != nil && stored == nil:
		return invalidDestination(f.to.abs(f.entry), "the machine does not say what it has stored")
	}
	f.stored = stored
	return fillErr
}

// sourceVersion describes the present state of a large file. With since, it fails if
// the file has been replaced or rewritten since then.
func (c *copier) sourceVersion(ctx context.Context, entry string, since *partial.Version) (partial.Version, error) {
	version, err := c.from.CopyCalls().Version(ctx, c.from.abs(entry), since)
	return version, asSourceError(err)
}

// partialPath names the hidden file, beside target, in which an entry is put together.
// The name depends on the source, so that two copies to one place cannot mix their content.
func (c *copier) partialPath(entry, target string) string {
	dir, name := path.Split(target)
	sourceID := crc32.ChecksumIEEE([]byte(c.from.Info().Hostname + ":" + c.from.abs(entry)))
	return fmt.Sprintf("%s.%s.%08x.awf-partial", dir, stemOf(name), sourceID)
}

// stemOf returns as much of a name as fits into that of a hidden file.
func stemOf(name string) string {
	return strings.ToValidUTF8(name[:min(len(name), maxStem)], "")
}
