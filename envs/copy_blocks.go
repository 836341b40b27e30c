package envs

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
)

// A large file is compared in blocks, and sent in spans: runs of neighbouring blocks
// that go in one call.
const (
	// A block is larger than minBlockSize only if the file would have more than maxBlocks.
	minBlockSize = 1 << 20
	maxBlocks    = 1 << 15

	maxBlocksPerSpan = 8
	// spansPerLane is how many calls overlap on a connection, so that it does not idle between two.
	spansPerLane = 2
)

type span struct{ offset, length int64 }

func (s span) end() int64 { return s.offset + s.length }

// blockCopy is the copy of one large file. Its methods mark the source's failures
// with [sourceError].
type blockCopy struct {
	*copier
	lanes lanePool
	entry Entry
	// These paths are absolute. The content goes from source to partial, which is then renamed to target.
	source, partial, target string
	blockSize               int64
}

// run sends the blocks that the partial file lacks, verifies it, and puts it in place.
func (b *blockCopy) run(ctx context.Context) error {
	// The source is summed while its blocks travel. What is appended to it meanwhile is left out.
	ctx, cancel := context.WithCancel(ctx)
	sourceCRCs := sync.OnceValues(func() ([]Digest, error) {
		opts := HashOptions{BlockSize: b.blockSize, Length: b.entry.Size, CRC: true}
		digests, err := b.from.Hash(ctx, b.source, opts)
		return digests, asSourceError(err)
	})
	var summing sync.WaitGroup
	summing.Go(func() { _, _ = sourceCRCs() })
	defer summing.Wait()
	defer cancel()

	want, have, err := b.hashForResume(ctx)
	if err != nil {
		return err
	}
	if err := b.sendSpans(ctx, b.missingSpans(want, have)); err != nil {
		return err
	}
	if err := b.flushAndVerify(ctx, sourceCRCs); err != nil {
		return err
	}
	if err := b.to.setAttributes(ctx, b.partial, b.entry.FileInfo); err != nil {
		return err
	}
	return b.renameIntoPlace(ctx)
}

// hashForResume returns the SHA-256 of each block of the source and of the partial file that
// an earlier copy left, or nothing if there is no such file that can be used. The file may
// hold another version of the source, which a CRC is too weak to rule out.
func (b *blockCopy) hashForResume(ctx context.Context) (want, have []Digest, err error) {
	info, err := b.to.Stat(ctx, b.partial, StatOptions{})
	switch {
	case KindOf(err) == ErrNotFound:
		return nil, nil, nil
	case err != nil:
		return nil, nil, err
	case info.Kind() != KindFile || info.Size > b.entry.Size:
		return nil, nil, b.to.Remove(ctx, b.partial, RemoveOptions{})
	}

	var source errgroup.Group
	source.Go(func() (err error) {
		want, err = b.from.Hash(ctx, b.source, HashOptions{BlockSize: b.blockSize, Length: b.entry.Size})
		return err
	})
	have, err = b.to.Hash(ctx, b.partial, HashOptions{BlockSize: b.blockSize})
	sourceErr := source.Wait()
	if err != nil {
		return nil, nil, err
	}
	return want, have, asSourceError(sourceErr)
}

// missingSpans returns the parts of the file that the partial one lacks, and counts the
// others as progress.
func (b *blockCopy) missingSpans(want, have []Digest) []span {
	var spans []span
	blocks := int((b.entry.Size-1)/b.blockSize + 1)
	for i := range blocks {
		offset := int64(i) * b.blockSize
		length := min(b.blockSize, b.entry.Size-offset)
		if i < len(want) && i < len(have) && want[i] == have[i] {
			b.tally.addProgress(length)
			continue
		}

		last := len(spans) - 1
		if last >= 0 && spans[last].end() == offset && spans[last].length < maxBlocksPerSpan*b.blockSize {
			spans[last].length += length
		} else {
			spans = append(spans, span{offset: offset, length: length})
		}
	}
	return spans
}

// sendSpans sends each span on the next lane that is free.
func (b *blockCopy) sendSpans(ctx context.Context, spans []span) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, s := range spans {
		l := b.lanes.take()
		group.Go(func() error {
			defer b.lanes.release(l)
			return b.sendSpan(ctx, l, s)
		})
	}
	return group.Wait()
}

func (b *blockCopy) sendSpan(ctx context.Context, l lane, s span) error {
	read := func(w io.Writer) error {
		counted := progressWriter{w: w, tally: b.tally}
		_, err := l.from.Read(ctx, b.source, counted, ReadOptions{Offset: s.offset, Length: s.length})
		return asSourceError(err)
	}
	write := func(r io.Reader) error {
		return l.to.Write(ctx, b.partial, r, WriteOptions{How: WriteAt, Offset: s.offset, Mode: 0o600})
	}
	return pipe(read, write)
}

// flushAndVerify syncs the partial file to disk, and meanwhile reads it back to compare
// its blocks with the source's.
func (b *blockCopy) flushAndVerify(ctx context.Context, sourceCRCs func() ([]Digest, error)) error {
	var flushing errgroup.Group
	flushing.Go(func() error { return b.to.Flush(ctx, b.partial) })
	have, hashErr := b.to.Hash(ctx, b.partial, HashOptions{BlockSize: b.blockSize, CRC: true})
	want, sourceErr := sourceCRCs()
	flushErr := flushing.Wait()

	switch {
	case hashErr != nil:
		return hashErr
	case flushErr != nil:
		return flushErr
	case sourceErr != nil:
		return sourceErr
	case !slices.Equal(want, have):
		changed := errors.New("it, or its copy, changed while it was being copied")
		return asSourceError(&Error{Kind: ErrInvalid, Op: "read", Path: b.source, Err: changed})
	}
	return nil
}

// renameIntoPlace gives the partial file its final name. Within a tree it may replace an
// empty directory.
func (b *blockCopy) renameIntoPlace(ctx context.Context) error {
	err := b.to.Rename(ctx, b.partial, b.target)
	if KindOf(err) != ErrExists || b.entry.Path == "." {
		return err
	}
	if removeErr := b.to.Remove(ctx, b.target, RemoveOptions{}); removeErr != nil {
		return err
	}
	return b.to.Rename(ctx, b.partial, b.target)
}

// progressWriter counts what is written through it as the copy's progress.
type progressWriter struct {
	w     io.Writer
	tally *copyTally
}

func (p progressWriter) Write(data []byte) (int, error) {
	n, err := p.w.Write(data)
	p.tally.addProgress(int64(n))
	return n, err
}
