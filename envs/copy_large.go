package envs

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"path"
	"strings"
)

const (
	// maxPartialStem is how many bytes of a file's name go into its partial file's, which
	// must stay within the 255 that file systems allow.
	maxPartialStem = 200
	// maxLinks is how many symbolic links in a row are followed, as on Linux.
	maxLinks = 40
)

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
		err := c.copyLargeFile(ctx, lanes, entry)
		source, atSource := errors.AsType[sourceError](err)
		switch {
		case err == nil:
			c.tally.record(Change{Path: entry.Path, Action: ActionCopied, Size: entry.Size})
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

// copyLargeFile copies one file by blocks. If the copy is cut off, its partial file
// stays for the next copy to go on with.
func (c *copier) copyLargeFile(ctx context.Context, lanes lanePool, entry Entry) error {
	target, err := c.targetOf(ctx, entry.Path)
	if err != nil {
		return err
	}
	if entry.Path != "." {
		restoreMode := c.to.makeWritable(ctx, path.Dir(target))
		defer restoreMode()
	}

	b := &blockCopy{
		copier:    c,
		lanes:     lanes,
		entry:     entry,
		source:    c.from.abs(entry.Path),
		partial:   c.partialPath(entry.Path, target),
		target:    target,
		blockSize: max(minBlockSize, entry.Size/maxBlocks+1),
	}
	err = b.run(ctx)
	if err != nil && !isFatal(err) {
		// No later copy can resume this one, and the partial file may be what fills the disk.
		_ = c.to.Remove(ctx, b.partial, RemoveOptions{})
	}
	return err
}

// partialPath names the hidden file, beside target, in which an entry is put together.
// The name depends on the source, so that two copies to one place cannot mix their blocks.
func (c *copier) partialPath(entry, target string) string {
	dir, name := path.Split(target)
	stem := strings.ToValidUTF8(name[:min(len(name), maxPartialStem)], "")
	sourceID := crc32.ChecksumIEEE([]byte(c.from.Info().Hostname + ":" + c.from.abs(entry)))
	return fmt.Sprintf("%s.%s.%08x.awf-partial", dir, stem, sourceID)
}

// targetOf returns the absolute path that a large file is to have at the destination.
//
// It refuses a path that leads through a link below the root. Unlike Unpack, the calls
// that write blocks follow links, and the source may have sent one in the stream.
func (c *copier) targetOf(ctx context.Context, entry string) (string, error) {
	if entry == "." {
		return c.rootTarget(ctx)
	}
	root, err := c.to.Canonical(ctx, c.to.root)
	if err != nil {
		return "", err
	}
	target := path.Join(root, entry)
	dir, err := c.to.Canonical(ctx, path.Dir(target))
	if err != nil {
		return "", err
	}
	if dir != path.Dir(target) {
		return "", invalidDestination(target, "a link is in its path")
	}
	return target, nil
}

// rootTarget is targetOf for a copy of a single file. As Write does, it follows links,
// even to a file that does not exist, and refuses anything but a regular file.
func (c *copier) rootTarget(ctx context.Context) (string, error) {
	target := c.to.root
	for range maxLinks {
		info, err := c.to.Stat(ctx, target, StatOptions{})
		if KindOf(err) == ErrNotFound {
			return target, nil
		}
		if err != nil {
			return "", err
		}

		switch info.Kind() {
		case KindFile:
			return target, nil
		case KindDir:
			return "", &Error{Kind: ErrIsDirectory, Op: "copy to", Path: target}
		case KindSymlink:
			target = linkDestination(target, info.Target)
		default:
			return "", invalidDestination(target, fmt.Sprintf("is a %s, not a regular file", info.Kind()))
		}
	}
	return "", invalidDestination(c.to.root, "too many links")
}

// linkDestination returns where a link that holds target leads. It does not clean the
// path, which would change the meaning of ".." after another link.
func linkDestination(link, target string) string {
	if path.IsAbs(target) {
		return target
	}
	dir, _ := path.Split(link)
	return dir + target
}

// makeWritable gives its owner full access to dir, until restore is called. It ignores
// failures, because the write that follows reports them better.
func (s side) makeWritable(ctx context.Context, dir string) (restore func()) {
	info, err := s.Stat(ctx, dir, StatOptions{})
	if err != nil || info.Mode&0o700 == 0o700 {
		return func() {}
	}
	if err := s.Chmod(ctx, dir, info.Mode|0o700); err != nil {
		return func() {}
	}
	return func() { _ = s.Chmod(ctx, dir, info.Mode) }
}
