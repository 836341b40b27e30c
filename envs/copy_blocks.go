package envs

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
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

// partialOf names the file in which a large one is put together.
func partialOf(file string) string {
	dir, name := path.Split(file)
	if len(name) > 200 {
		name = fmt.Sprintf("%x", sha256.Sum256([]byte(name)))
	}
	return dir + "." + name + ".awf-partial"
}

// blockCopy is the copy of one large file.
type blockCopy struct {
	*copier
	entry                   Entry
	source, partial, target string
	blockSize               int64
}

type span struct{ offset, length int64 }

// errSource marks a failure as the source's.
type errSource struct{ error }

func (e errSource) Unwrap() error { return e.error }

// copyLarge returns only an error that ends the whole copy.
func (c *copier) copyLarge(ctx context.Context, entry Entry) error {
	b := &blockCopy{copier: c, entry: entry, source: c.from.at(entry.Path), blockSize: max(minBlock, entry.Size/maxBlocks+1)}
	err := b.locate(ctx)
	if err == nil {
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
	root, err := b.to.Canonical(ctx, b.to.root)
	if b.entry.Path == "." && KindOf(err) == ErrNotFound {
		root, err = b.to.root, nil
	}
	b.target = path.Join(root, b.entry.Path)
	b.partial = partialOf(b.target)
	if err != nil || b.entry.Path == "." {
		return err
	}
	dir := path.Dir(b.target)
	if resolved, err := b.to.Canonical(ctx, dir); err != nil {
		return err
	} else if resolved != dir {
		return &Error{Kind: ErrInvalid, Op: "copy to", Path: b.target, Err: errors.New("a link is in its path")}
	}
	info, err := b.to.Stat(ctx, dir, StatOptions{})
	if err == nil && info.Mode&0o700 != 0o700 && path.Dir(b.entry.Path) != "." {
		err = b.to.Chmod(ctx, dir, info.Mode|0o700) // until the last transfer
	}
	return err
}

func (b *blockCopy) run(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	// The source is hashed while a fresh copy is already under way.
	wanted := sync.OnceValues(func() ([]Digest, error) {
		digests, err := b.from.Hash(ctx, b.source, HashOptions{BlockSize: b.blockSize})
		return digests, asSourceError(err)
	})
	go wanted()    //nolint:errcheck // Later calls return it.
	defer wanted() //nolint:errcheck // Only to wait for it.
	defer cancel()

	var have []Digest
	info, err := b.to.Stat(ctx, b.partial, StatOptions{})
	switch {
	case KindOf(err) == ErrNotFound:
		err = nil
	case err == nil && info.Kind() == KindFile && info.Size <= b.entry.Size:
		have, err = b.to.Hash(ctx, b.partial, HashOptions{BlockSize: b.blockSize})
	case err == nil:
		err = b.to.Remove(ctx, b.partial, RemoveOptions{})
	}
	var want []Digest
	if err == nil && len(have) > 0 {
		want, err = wanted()
	}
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
	}
	return err
}

func asSourceError(err error) error {
	if err == nil {
		return nil
	}
	return errSource{err}
}

// missing returns the parts of the file that the partial one lacks.
func (b *blockCopy) missing(want, have []Digest) (spans []span) {
	for i, offset := 0, int64(0); offset < b.entry.Size; i, offset = i+1, offset+b.blockSize {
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
	group.SetLimit(spansAtOnce)
	for _, s := range spans {
		group.Go(func() error { return b.sendSpan(ctx, b.from, b.to, s) })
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
	have, err := b.to.Hash(ctx, b.partial, HashOptions{BlockSize: b.blockSize})
	want, sourceErr := wanted()
	if err = cmp.Or(err, flushing.Wait(), sourceErr); err == nil && !slices.Equal(want, have) {
		err = errSource{&Error{Kind: ErrInvalid, Op: "read", Path: b.source, Err: errors.New("it changed while it was being copied")}}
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
