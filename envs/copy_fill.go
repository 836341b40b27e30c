package envs

import (
	"context"
	"io"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/awf/awf/envs/internal/chunk"
	"github.com/awf/awf/envs/internal/partial"
)

// What the destination lacks of a file is sent in batches of spans, each in one call.
const (
	// A batch is larger than minBatchSize only if the file would have more than maxBatches.
	minBatchSize = 8 << 20
	maxBatches   = 1 << 12

	// batchesPerLane is how many calls overlap on a connection, so that it does not idle between two.
	batchesPerLane = 2
)

// fileCopy fills the partial file of one file. Its methods mark the source's failures
// with [sourceError].
type fileCopy struct {
	*copier
	lanes *lanePool
	entry string
	// version is the state of the source that is copied. What is appended to it meanwhile is left out.
	version partial.Version
	scheme  chunk.Scheme
	// useOld says that the file is built from the version that the destination has, if it has one.
	useOld bool
	// stored is what a copy under a condition has left at the destination.
	stored *Stored
	// partial is known once fill has been called.
	partial partial.Opened
	// counted is how many bytes have been offered as progress.
	counted atomic.Int64

	// background holds the readings that begin has started. These functions wait for their results.
	background    sync.WaitGroup
	sourceOutline func() (outline, error)
	oldOutline    func() (outline, error)
	looksRelated  func() (bool, error)
}

// whole returns the span of all the file.
func (f *fileCopy) whole() []chunk.Span { return []chunk.Span{{Length: f.version.Size}} }

func (f *fileCopy) isLarge() bool { return f.version.Size >= largeFileSize }

func (f *fileCopy) batchSize() int64 { return max(minBatchSize, f.version.Size/maxBatches+1) }

// fill gives the partial file what it lacks, and returns the sum that it must then have.
func (f *fileCopy) fill(ctx context.Context) (chunk.Hash, error) {
	kept, err := f.findKept(ctx)
	if err != nil {
		return chunk.Hash{}, err
	}
	f.addProgress(chunk.Total(kept))

	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() error {
		missing := chunk.Without(f.whole(), kept)
		if f.useOld {
			return f.sendDelta(groupCtx, group, missing)
		}
		return f.sendRest(groupCtx, group, missing)
	})
	if err := group.Wait(); err != nil {
		return chunk.Hash{}, err
	}
	return f.confirmSource(ctx)
}

// confirmSource returns the source's sum, once all has been read. If the source has been
// touched it is summed again, because a rewrite may have overtaken both earlier readings.
func (f *fileCopy) confirmSource(ctx context.Context) (chunk.Hash, error) {
	source, err := f.sourceOutline()
	if err != nil {
		return chunk.Hash{}, err
	}
	now, err := f.sourceVersion(ctx, f.entry, &f.version)
	if err != nil || f.version.Untouched(now) {
		return source.sum, err
	}
	source, err = f.cutSource(ctx, chunk.Whole, f.whole())
	return source.sum, err
}

// sendRest is send for all that the file still lacks. Compressing pays unless that is much.
func (f *fileCopy) sendRest(ctx context.Context, group *errgroup.Group, spans []chunk.Span) error {
	bytes := chunk.Total(spans)
	f.lanes.expect(bytes)
	return f.send(ctx, group, spans, bytes < largeFileSize)
}

// send starts sending spans in group, and returns when the last batch is under way.
func (f *fileCopy) send(ctx context.Context, group *errgroup.Group, spans []chunk.Span, compress bool) error {
	for _, batch := range chunk.Batches(spans, f.batchSize()) {
		l, release := f.takeLane()
		if err := ctx.Err(); err != nil {
			release()
			return &Error{Kind: KindOf(err), Op: "write", Path: f.partial.Path, Err: err}
		}
		query := partial.Query{Since: f.version, Spans: batch, Compress: compress}
		group.Go(func() error {
			defer release()
			return f.sendBatch(ctx, l, query)
		})
	}
	return nil
}

// takeLane waits for a free lane. Smaller files do not wait, or they would take their round trips in turns.
func (f *fileCopy) takeLane() (l lane, release func()) {
	if !f.isLarge() {
		return f.lanes.first, func() {}
	}
	l = <-f.lanes.free
	return l, func() { f.lanes.free <- l }
}

func (f *fileCopy) sendBatch(ctx context.Context, l lane, query partial.Query) error {
	counted := &progressWriter{file: f, left: chunk.Total(query.Spans)}
	read := func(w io.Writer) error {
		counted.w = w
		return asSourceError(l.from.ReadSpans(ctx, f.from.abs(f.entry), counted, query))
	}
	write := func(r io.Reader) error { return l.to.WriteSpans(ctx, f.partial.Path, r, query.Spans) }
	if err := pipe(read, write); err != nil {
		return err
	}
	f.addProgress(counted.left) // Holes and compression made it shorter.
	return nil
}

// addProgress counts bytes as the copy's progress, up to the file's size.
func (f *fileCopy) addProgress(bytes int64) {
	before := f.counted.Add(bytes) - bytes
	f.tally.addProgress(max(0, min(bytes, f.version.Size-before)))
}

// progressWriter counts what is written through it as a file's progress, up to a limit.
type progressWriter struct {
	w    io.Writer
	file *fileCopy
	left int64
}

func (p *progressWriter) Write(data []byte) (int, error) {
	n, err := p.w.Write(data)
	counted := min(int64(n), p.left)
	p.left -= counted
	p.file.addProgress(counted)
	return n, err
}
