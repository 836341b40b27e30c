package envs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"path"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
)

const (
	minBlock  = 1 << 20
	maxBlocks = 1 << 15
	// blocksPerSpan is how many go in one call, and spansAtOnce how many calls
	// overlap, so that the link does not idle between two.
	blocksPerSpan = 8
	spansAtOnce   = 2
)

// partialOf names the file in which an entry is put together for target. The name
// includes the source, so that two copies to one place cannot mix their blocks.
func (c *copier) partialOf(entry, target string) string {
	dir, name := path.Split(target)
	source := crc32.ChecksumIEEE([]byte(c.from.Info().Hostname + ":" + c.from.at(entry)))
	return fmt.Sprintf("%s.%s.%08x.awf-partial", dir, strings.ToValidUTF8(name[:min(len(name), 200)], ""), source)
}

// blockCopy is the copy of one large file.
type blockCopy struct {
	*copier
	lanes                   lanes
	entry                   Entry
	source, partial, target string
	blockSize               int64
}

type span struct{ offset, length int64 }

// errSource marks a failure as the source's.
type errSource struct{ error }

func (e errSource) Unwrap() error { return e.error }

// copyLarge copies files one after another. It returns only an error that ends the
// whole copy.
func (c *copier) copyLarge(ctx context.Context, entries []Entry) error {
	var bytes int64
	for _, entry := range entries {
		bytes += entry.Size
	}
	idle, closeLanes := c.openLanes(ctx, bytes)
	defer closeLanes()
	for _, entry := range entries {
		if err := c.copyByBlocks(ctx, idle, entry); err != nil {
			return err
		}
	}
	return nil
}

func (c *copier) copyByBlocks(ctx context.Context, idle lanes, entry Entry) error {
	b := &blockCopy{copier: c, lanes: idle, entry: entry, source: c.from.at(entry.Path), blockSize: max(minBlock, entry.Size/maxBlocks+1)}
	err := b.locate(ctx)
	if err == nil {
		b.partial = c.partialOf(entry.Path, b.target)
		defer b.openDir(ctx)()
		if err = b.run(ctx); err != nil && !isFatal(err) {
			// Nothing can resume this, and it may be what fills the disk.
			_ = c.to.Remove(ctx, b.partial, RemoveOptions{})
		}
	}
	source, atSource := errors.AsType[errSource](err)
	switch {
	case err == nil:
		c.note(Change{Path: entry.Path, Action: ActionCopied, Size: entry.Size})
	case isFatal(err) && atSource:
		return c.from.name(source.error)
	case isFatal(err):
		return c.to.name(err)
	case atSource:
		c.sourceFailure(entry.Path, source.error)
	default:
		c.note(Change{Path: entry.Path, Action: ActionFailed, Err: c.to.name(err)})
	}
	return nil
}

// locate settles where the file goes. Unlike Unpack, the calls that write it follow
// links, and the stream that has gone before may have planted some.
func (b *blockCopy) locate(ctx context.Context) error {
	if b.entry.Path == "." {
		return b.locateRoot(ctx)
	}
	root, err := b.to.Canonical(ctx, b.to.root)
	if err != nil {
		return err
	}
	b.target = path.Join(root, b.entry.Path)
	resolved, err := b.to.Canonical(ctx, path.Dir(b.target))
	if err == nil && resolved != path.Dir(b.target) {
		err = &Error{Kind: ErrInvalid, Op: "copy to", Path: b.target, Err: errors.New("a link is in its path")}
	}
	return err
}

// locateRoot follows links, and refuses what is not a file, as Write does.
func (b *blockCopy) locateRoot(ctx context.Context) error {
	b.target = b.to.root
	for range 40 {
		info, err := b.to.Stat(ctx, b.target, StatOptions{})
		switch {
		case KindOf(err) == ErrNotFound || err == nil && info.Kind() == KindFile:
			return nil
		case err != nil:
			return err
		case info.Kind() == KindDir:
			return &Error{Kind: ErrIsDirectory, Op: "copy to", Path: b.target}
		case info.Kind() != KindSymlink:
			return &Error{Kind: ErrInvalid, Op: "copy to", Path: b.target, Err: fmt.Errorf("is a %s, not a regular file", info.Kind())}
		case path.IsAbs(info.Target):
			b.target = info.Target
		default:
			dir, _ := path.Split(b.target)
			b.target = dir + info.Target
		}
	}
	return &Error{Kind: ErrInvalid, Op: "copy to", Path: b.to.root, Err: errors.New("too many links")}
}

// openDir makes a directory of the tree writable, until restore is called. If it
// cannot, writing will say so.
func (b *blockCopy) openDir(ctx context.Context) (restore func()) {
	if dir := path.Dir(b.target); b.entry.Path != "." {
		if info, err := b.to.Stat(ctx, dir, StatOptions{}); err == nil && info.Mode&0o700 != 0o700 && b.to.Chmod(ctx, dir, info.Mode|0o700) == nil {
			return func() { _ = b.to.Chmod(ctx, dir, info.Mode) }
		}
	}
	return func() {}
}

func (b *blockCopy) run(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	// The source is summed while the copy is under way. What is appended meanwhile is left out.
	wanted := sync.OnceValues(func() ([]Digest, error) {
		digests, err := b.from.Hash(ctx, b.source, HashOptions{BlockSize: b.blockSize, Length: b.entry.Size, CRC: true})
		return digests, asSourceError(err)
	})
	go wanted()    //nolint:errcheck // Later calls return it.
	defer wanted() //nolint:errcheck // Only to wait for it.
	defer cancel()

	want, have, err := b.earlierWork(ctx)
	if err == nil {
		err = b.send(ctx, b.missing(want, have))
	}
	if err == nil {
		err = b.verify(ctx, wanted)
	}
	if err == nil {
		err = b.to.setAttributes(ctx, b.partial, b.entry.FileInfo)
	}
	if err == nil {
		err = b.to.Rename(ctx, b.partial, b.target)
		if KindOf(err) == ErrExists && b.entry.Path != "." && b.to.Remove(ctx, b.target, RemoveOptions{}) == nil {
			err = b.to.Rename(ctx, b.partial, b.target) // an empty directory was in the way
		}
	}
	return err
}

// earlierWork returns the hashes of the source's blocks and of a partial file's, if
// there is one. That may be of other content, which a CRC is too weak to rule out.
func (b *blockCopy) earlierWork(ctx context.Context) (want, have []Digest, err error) {
	switch info, err := b.to.Stat(ctx, b.partial, StatOptions{}); {
	case KindOf(err) == ErrNotFound:
		return nil, nil, nil
	case err != nil:
		return nil, nil, err
	case info.Kind() != KindFile || info.Size > b.entry.Size:
		return nil, nil, b.to.Remove(ctx, b.partial, RemoveOptions{})
	}
	var hashing errgroup.Group
	hashing.Go(func() (err error) {
		want, err = b.from.Hash(ctx, b.source, HashOptions{BlockSize: b.blockSize, Length: b.entry.Size})
		return asSourceError(err)
	})
	have, err = b.to.Hash(ctx, b.partial, HashOptions{BlockSize: b.blockSize})
	err = cmp.Or(err, hashing.Wait())
	return want, have, err
}

func asSourceError(err error) error {
	if err == nil {
		return nil
	}
	return errSource{err}
}

// missing returns the parts of the file that the partial one lacks.
func (b *blockCopy) missing(want, have []Digest) (spans []span) {
	for i := range int((b.entry.Size-1)/b.blockSize + 1) {
		offset := int64(i) * b.blockSize
		length := min(b.blockSize, b.entry.Size-offset)
		last := len(spans) - 1
		switch {
		case i < len(want) && i < len(have) && want[i] == have[i]:
			b.advance(length)
		case last >= 0 && spans[last].offset+spans[last].length == offset && spans[last].length < blocksPerSpan*b.blockSize:
			spans[last].length += length
		default:
			spans = append(spans, span{offset, length})
		}
	}
	return spans
}

func (b *blockCopy) send(ctx context.Context, spans []span) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, s := range spans {
		l := <-b.lanes
		group.Go(func() error {
			defer func() { b.lanes <- l }()
			return b.sendSpan(ctx, l.from, l.to, s)
		})
	}
	return group.Wait()
}

func (b *blockCopy) sendSpan(ctx context.Context, from, to Files, s span) error {
	return relay(
		func(w io.Writer) error {
			_, err := from.Read(ctx, b.source, meter{w, b.advance}, ReadOptions{Offset: s.offset, Length: s.length})
			return asSourceError(err)
		},
		func(r io.Reader) error {
			return to.Write(ctx, b.partial, r, WriteOptions{How: WriteAt, Offset: s.offset, Mode: 0o600})
		})
}

func (b *blockCopy) verify(ctx context.Context, wanted func() ([]Digest, error)) error {
	var flushing errgroup.Group
	flushing.Go(func() error { return b.to.Flush(ctx, b.partial) })
	have, err := b.to.Hash(ctx, b.partial, HashOptions{BlockSize: b.blockSize, CRC: true})
	want, sourceErr := wanted()
	if err = cmp.Or(err, flushing.Wait(), sourceErr); err == nil && !slices.Equal(want, have) {
		err = errSource{&Error{Kind: ErrInvalid, Op: "read", Path: b.source, Err: errors.New("it, or its copy, changed while it was being copied")}}
	}
	return err
}

type meter struct {
	w     io.Writer
	count func(int64)
}

func (m meter) Write(p []byte) (int, error) {
	n, err := m.w.Write(p)
	m.count(int64(n))
	return n, err
}
