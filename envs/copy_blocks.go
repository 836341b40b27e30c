package envs

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/awf/awf/envs/internal/partial"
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

// blockCopy fills the partial file of one large file. Its methods mark the source's failures
// with [sourceError].
type blockCopy struct {
	*copier
	lanes lanePool
	entry string
	// version is the state of the source that is copied. What is appended to it meanwhile is left out.
	version   partial.Version
	partial   partial.Opened
	blockSize int64
}

// run sends the blocks that the partial file lacks, and verifies it.
func (b *blockCopy) run(ctx context.Context) error {
	if b.version.Size == 0 {
		return nil
	}
	// The source is summed while its blocks travel.
	ctx, cancel := context.WithCancel(ctx)
	sourceCRCs := sync.OnceValues(func() ([]Digest, error) { return b.sumSource(ctx) })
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
	return b.flushAndVerify(ctx, func() ([]Digest, error) { return b.confirmSource(ctx, sourceCRCs) })
}

func (b *blockCopy) sumSource(ctx context.Context) ([]Digest, error) {
	opts := HashOptions{BlockSize: b.blockSize, Length: b.version.Size, CRC: true}
	digests, err := b.from.Hash(ctx, b.from.abs(b.entry), opts)
	return digests, asSourceError(err)
}

// confirmSource returns the sums that the partial file must have, once all has been read. If the source
// has been touched it is summed again, because a rewrite may have overtaken both earlier readings.
func (b *blockCopy) confirmSource(ctx context.Context, sourceCRCs func() ([]Digest, error)) ([]Digest, error) {
	digests, err := sourceCRCs()
	if err != nil {
		return nil, err
	}
	now, err := b.sourceVersion(ctx, b.entry, &b.version)
	if err != nil || b.version.Untouched(now) {
		return digests, err
	}
	return b.sumSource(ctx)
}

// hashForResume returns the SHA-256 of each block of the source and of the partial file that
// an earlier copy left, or nothing if that is empty. The file may
// hold another version of the source, which a CRC is too weak to rule out.
func (b *blockCopy) hashForResume(ctx context.Context) (want, have []Digest, err error) {
	if b.partial.Size == 0 {
		return nil, nil, nil
	}

	var source errgroup.Group
	source.Go(func() (err error) {
		want, err = b.from.Hash(ctx, b.from.abs(b.entry), HashOptions{BlockSize: b.blockSize, Length: b.version.Size})
		return err
	})
	have, err = b.to.Hash(ctx, b.partial.Path, HashOptions{BlockSize: b.blockSize})
	sourceErr := source.Wait()
	if err != nil {
		return nil, nil, err
	}
	return want, have, asSourceError(sourceErr)
}

// missingSpans returns the parts of the file that the partial one lacks, and counts the
// others as progress.
func (b *blockCopy) missingSpans(want, have []Digest) []partial.Span {
	var spans []partial.Span
	blocks := int((b.version.Size-1)/b.blockSize + 1)
	for i := range blocks {
		offset := int64(i) * b.blockSize
		length := min(b.blockSize, b.version.Size-offset)
		if i < len(want) && i < len(have) && want[i] == have[i] {
			b.tally.addProgress(length)
			continue
		}

		last := len(spans) - 1
		if last >= 0 && spans[last].End() == offset && spans[last].Length < maxBlocksPerSpan*b.blockSize {
			spans[last].Length += length
		} else {
			spans = append(spans, partial.Span{Offset: offset, Length: length})
		}
	}
	return spans
}

// sendSpans sends each span on the next lane that is free.
func (b *blockCopy) sendSpans(ctx context.Context, spans []partial.Span) error {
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

func (b *blockCopy) sendSpan(ctx context.Context, l lane, s partial.Span) error {
	counted := &progressWriter{tally: b.tally, left: s.Length}
	read := func(w io.Writer) error {
		counted.w = w
		err := l.from.ReadSpan(ctx, b.from.abs(b.entry), counted, partial.Query{Since: b.version, Span: s})
		return asSourceError(err)
	}
	write := func(r io.Reader) error {
		return l.to.WriteSpan(ctx, b.partial.Path, r, partial.Patch{Span: s, Size: b.version.Size})
	}
	if err := pipe(read, write); err != nil {
		return err
	}
	b.tally.addProgress(counted.left) // The holes were not sent.
	return nil
}

// flushAndVerify syncs the partial file to disk, and meanwhile reads it back to compare
// its blocks with the source's.
func (b *blockCopy) flushAndVerify(ctx context.Context, sourceCRCs func() ([]Digest, error)) error {
	var flushing errgroup.Group
	flushing.Go(func() error { return b.to.Flush(ctx, b.partial.Path) })
	have, hashErr := b.to.Hash(ctx, b.partial.Path, HashOptions{BlockSize: b.blockSize, CRC: true})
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
		return asSourceError(&Error{Kind: ErrInvalid, Op: "read", Path: b.from.abs(b.entry), Err: changed})
	}
	return nil
}

// progressWriter counts what is written through it as the copy's progress, up to a limit.
type progressWriter struct {
	w     io.Writer
	tally *copyTally
	left  int64
}

func (p *progressWriter) Write(data []byte) (int, error) {
	n, err := p.w.Write(data)
	counted := min(int64(n), p.left)
	p.left -= counted
	p.tally.addProgress(counted)
	return n, err
}
