package envs

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"path"
	"strings"

	"github.com/awf/awf/envs/internal/partial"
)

// maxStem is how many bytes of a file's name go into that of a hidden file beside it,
// which must stay within the 255 that file systems allow.
const maxStem = 200

// sourceError marks a failure as the source's. Any other is the destination's.
type sourceError struct{ error }

func (e sourceError) Unwrap() error { return e.error }

func asSourceError(err error) error {
	if err == nil {
		return nil
	}
	return sourceError{err}
}

// copyLargeFiles copies files one after another, and records the outcome of each. It
// returns only an error that ends the whole copy.
func (c *copier) copyLargeFiles(ctx context.Context, entries []Entry) error {
	var bytes int64
	for _, entry := range entries {
		bytes += entry.Size
	}
	lanes, closeLanes := c.openLanes(ctx, bytes)
	defer closeLanes()

	for _, entry := range entries {
		size, err := c.copyLargeFile(ctx, lanes, entry)
		source, atSource := errors.AsType[sourceError](err)
		switch {
		case err == nil:
			c.tally.record(Change{Path: entry.Path, Action: ActionCopied, Size: size})
		case isFatal(err) && atSource:
			return c.from.withHost(source.error)
		case isFatal(err):
			return c.to.withHost(err)
		case atSource:
			c.tally.recordSourceFailure(entry.Path, c.from.withHost(source.error))
		default:
			c.tally.record(Change{Path: entry.Path, Action: ActionFailed, Err: c.to.withHost(err)})
		}
	}
	return nil
}

// copyLargeFile copies one file as it is now, which may no longer be as it was listed, and returns
// its size. If the copy is cut off, its partial file stays for the next copy to go on with.
func (c *copier) copyLargeFile(ctx context.Context, lanes lanePool, entry Entry) (size int64, err error) {
	version, err := c.sourceVersion(ctx, entry.Path, nil)
	if err != nil {
		return 0, err
	}
	if version.Size < entry.Size && version.ModTime.Equal(entry.ModTime) {
		reason := errors.New("it holds less than its size says")
		return 0, asSourceError(&Error{Kind: ErrInvalid, Op: "read", Path: c.from.abs(entry.Path), Err: reason})
	}
	c.tally.addTotal(version.Size - entry.Size)

	var fillErr error
	fill := func(ctx context.Context, opened partial.Opened) (whole bool, err error) {
		b := &blockCopy{
			copier:    c,
			lanes:     lanes,
			entry:     entry.Path,
			version:   version,
			partial:   opened,
			blockSize: max(minBlockSize, version.Size/maxBlocks+1),
		}
		fillErr = b.run(ctx)
		if isFatal(fillErr) {
			return false, fillErr
		}
		// After any other failure no copy can resume this one, and the partial file may be what fills the disk.
		return fillErr == nil, nil
	}
	name := path.Base(c.partialPath(entry.Path, c.to.abs(entry.Path)))
	file := partial.File{Path: entry.Path, PartialName: name, Source: version, NoPerms: c.opts.NoPerms}
	err = c.to.CopyCalls().Assemble(ctx, c.to.root, file, fill)
	if isFatal(fillErr) || err == nil {
		return version.Size, fillErr
	}
	return version.Size, err
}

// sourceVersion describes the present state of a large file. With since, it fails if
// the file has been replaced or rewritten since then.
func (c *copier) sourceVersion(ctx context.Context, entry string, since *partial.Version) (partial.Version, error) {
	version, err := c.from.CopyCalls().Version(ctx, c.from.abs(entry), since)
	return version, asSourceError(err)
}

// partialPath names the hidden file, beside target, in which an entry is put together.
// The name depends on the source, so that two copies to one place cannot mix their blocks.
func (c *copier) partialPath(entry, target string) string {
	dir, name := path.Split(target)
	sourceID := crc32.ChecksumIEEE([]byte(c.from.Info().Hostname + ":" + c.from.abs(entry)))
	return fmt.Sprintf("%s.%s.%08x.awf-partial", dir, stemOf(name), sourceID)
}

// stemOf returns as much of a name as fits into that of a hidden file.
func stemOf(name string) string {
	return strings.ToValidUTF8(name[:min(len(name), maxStem)], "")
}
