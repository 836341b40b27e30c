package envs

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/awf/awf/envs/internal/chunk"
	"github.com/awf/awf/envs/internal/partial"
)

const (
	// minDeltaSize is the size from which a file is built from its old version.
	minDeltaSize = 256 << 10
	// minOldSize is the size below which an old version can save too little.
	minOldSize = minDeltaSize / 4
	// groupsPerQuery and movesPerCall keep a message within the protocol's limits.
	groupsPerQuery = 32
	movesPerCall   = 1 << 14
	queriesAtOnce  = 16
	// probeSize is the size of the samples that suggest whether two versions are related.
	probeSize = 256 << 10
)

// outline describes some spans of a file.
type outline struct {
	pieces []chunk.Piece
	sum    chunk.Hash
}

// isWorthReusing reports whether the outline of an old version is of more than a stub.
func (o outline) isWorthReusing() bool {
	return len(o.pieces) > 0 && o.pieces[len(o.pieces)-1].End() >= minOldSize
}

// isWithinOneMachine reports whether reading both versions of a file would cost more than copying one.
func (c *copier) isWithinOneMachine() bool { return c.from.Info().ID == c.to.Info().ID }

// cutFunc outlines spans of one version of a file.
type cutFunc func(context.Context, chunk.Level, []chunk.Span) (outline, error)

// inBackground starts work in group, and returns a function that waits for its result.
func inBackground[T any](group *sync.WaitGroup, work func() (T, error)) func() (T, error) {
	result := sync.OnceValues(work)
	group.Go(func() { _, _ = result() })
	return result
}

// begin starts reading both versions, so that this overlaps the opening of the partial file.
// The caller must cancel ctx, and then wait for f.background.
func (f *fileCopy) begin(ctx context.Context) {
	if !f.useOld {
		f.sourceOutline = inBackground(&f.background, func() (outline, error) {
			return f.cutSource(ctx, chunk.Whole, f.whole())
		})
		return
	}
	f.looksRelated = inBackground(&f.background, func() (bool, error) { return f.probe(ctx) })
	f.oldOutline = inBackground(&f.background, func() (outline, error) {
		return f.cutOld(ctx, chunk.Groups, []chunk.Span{f.scheme.Searched()})
	})
	f.sourceOutline = inBackground(&f.background, func() (outline, error) { return f.outlineSource(ctx) })
}

// outlineSource lists the source's groups. If there turns out to be no old version it only
// sums the source, which is several times faster.
func (f *fileCopy) outlineSource(ctx context.Context) (outline, error) {
	whileUseful, stop := context.WithCancel(ctx)
	defer stop()
	f.background.Go(func() {
		old, _ := f.oldOutline()
		if !old.isWorthReusing() {
			stop()
		}
	})
	source, err := f.cutSource(whileUseful, chunk.Groups, f.whole())
	if err != nil && whileUseful.Err() != nil {
		return f.cutSource(ctx, chunk.Whole, f.whole())
	}
	return source, err
}

// cut outlines spans of the file at entry below root, as far as the file reaches.
func (s side) cut(ctx context.Context, root, entry string, query chunk.Query) (outline, error) {
	list, err := s.CopyCalls().Cut(ctx, root, partial.Cut{Entry: entry, Query: query})
	if err != nil {
		return outline{}, err
	}
	pieces, err := query.Parse(list)
	if err != nil {
		return outline{}, &Error{Kind: ErrInvalid, Op: "read", Path: root, Err: err}
	}
	return outline{pieces: pieces, sum: list.Sum}, nil
}

func (f *fileCopy) cutSource(ctx context.Context, level chunk.Level, spans []chunk.Span) (outline, error) {
	query := chunk.Query{Scheme: f.scheme, Level: level, Spans: spans}
	source, err := f.from.cut(ctx, f.from.abs(f.entry), ".", query)
	return source, asSourceError(err)
}

// cutOld takes an old version that cannot be read for an empty one.
func (f *fileCopy) cutOld(ctx context.Context, level chunk.Level, spans []chunk.Span) (outline, error) {
	old, err := f.to.cut(ctx, f.to.root, f.entry, chunk.Query{Scheme: f.scheme, Level: level, Spans: spans})
	if isFatal(err) {
		return outline{}, err
	}
	return old, nil
}

// findKept returns the spans in which the partial file that an earlier copy left is right already.
func (f *fileCopy) findKept(ctx context.Context) ([]chunk.Span, error) {
	if f.partial.Size == 0 {
		return nil, nil
	}
	source, err := f.sourceOutline()
	if err == nil && len(source.pieces) == 0 {
		source, err = f.cutSource(ctx, chunk.Groups, f.whole())
	}
	if err != nil {
		return nil, err
	}

	query := chunk.Query{Scheme: f.scheme, Level: chunk.Groups}
	isWanted := map[chunk.Piece]bool{}
	for _, group := range source.pieces {
		query.Spans = append(query.Spans, group.Span)
		isWanted[group] = true
	}
	left, err := f.to.cut(ctx, f.partial.Path, ".", query)
	var kept []chunk.Span
	for _, group := range left.pieces {
		if isWanted[group] {
			kept = append(kept, group.Span)
		}
	}
	return kept, err
}

// probe reports whether samples of both versions share a chunk. A smaller file is read too quickly
// to be worth the guess.
func (f *fileCopy) probe(ctx context.Context) (related bool, err error) {
	if !f.isLarge() {
		return true, nil
	}
	var samples []chunk.Span
	for _, offset := range []int64{0, f.version.Size / 2, f.version.Size - probeSize} {
		samples = append(samples, chunk.Span{Offset: offset, Length: probeSize})
	}
	source, old, err := f.listChunks(ctx, samples, samples)
	moves, _ := chunk.Match(source, old)
	return len(moves) > 0, err
}

// sendDelta starts, in group, all that fills the missing spans: from the old version where it can,
// and otherwise from the source.
func (f *fileCopy) sendDelta(ctx context.Context, group *errgroup.Group, missing []chunk.Span) error {
	var found []chunk.Span
	compared := make(chan struct{})
	group.Go(func() (err error) {
		defer close(compared)
		found, err = f.reuseOld(ctx, group, missing)
		return err
	})

	related, err := f.looksRelated()
	if err != nil {
		return err
	}
	if related {
		<-compared
		return f.sendRest(ctx, group, chunk.Without(missing, found))
	}

	// The comparison will probably find nothing, so the link does not wait for it.
	f.lanes.expect(chunk.Total(missing))
	unsent := missing
	for _, batch := range chunk.Batches(missing, f.batchSize()) {
		if isClosed(compared) {
			break
		}
		if err := f.send(ctx, group, batch, false); err != nil {
			return err
		}
		unsent = chunk.Without(unsent, batch)
	}
	<-compared
	return f.send(ctx, group, chunk.Without(unsent, found), false)
}

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

// reuseOld compares the versions by groups and then by chunks. It starts, in group, to copy what the
// old one has of the missing spans, and returns where that goes.
func (f *fileCopy) reuseOld(ctx context.Context, group *errgroup.Group, missing []chunk.Span) ([]chunk.Span, error) {
	old, err := f.oldOutline()
	if err != nil || !old.isWorthReusing() {
		return nil, err
	}
	source, err := f.sourceOutline()
	if err != nil {
		return nil, err
	}
	spare := chunk.Unmatched(old.pieces, source.pieces)
	kept := chunk.Without(f.whole(), missing)
	wanted := slices.DeleteFunc(slices.Clone(source.pieces), func(piece chunk.Piece) bool {
		return len(chunk.Without([]chunk.Span{piece.Span}, kept)) == 0
	})
	moves, changed := chunk.Match(wanted, old.pieces)
	found := f.startMoves(ctx, group, moves)
	if !f.scheme.HasGroups() || len(changed) == 0 || len(spare) == 0 {
		return found, nil
	}
	// With no group and no sampled chunk in common, a second reading of both versions would not pay.
	related, err := f.looksRelated()
	if err != nil || !related && len(moves) == 0 {
		return nil, err
	}

	sourceChunks, oldChunks, err := f.listChunks(ctx, changed, spare)
	if err != nil {
		return nil, err
	}
	moves, _ = chunk.Match(sourceChunks, oldChunks)
	found = append(found, f.startMoves(ctx, group, moves)...)
	slices.SortFunc(found, func(a, b chunk.Span) int { return cmp.Compare(a.Offset, b.Offset) })
	return found, nil
}

// listChunks asks both sides at once for the chunks in some spans.
func (f *fileCopy) listChunks(
	ctx context.Context, inSource, inOld []chunk.Span,
) (source, old []chunk.Piece, err error) {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		source, err = chunksOf(ctx, f.cutSource, inSource)
		return err
	})
	group.Go(func() (err error) {
		old, err = chunksOf(ctx, f.cutOld, inOld)
		return err
	})
	err = group.Wait()
	return source, old, err
}

func chunksOf(ctx context.Context, cut cutFunc, spans []chunk.Span) ([]chunk.Piece, error) {
	queries := slices.Collect(slices.Chunk(spans, groupsPerQuery))
	answers := make([][]chunk.Piece, len(queries))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(queriesAtOnce)
	for i, query := range queries {
		group.Go(func() error {
			answer, err := cut(ctx, chunk.Chunks, query)
			answers[i] = answer.pieces
			return err
		})
	}
	err := group.Wait()
	return slices.Concat(answers...), err
}

// startMoves has the destination copy from the old version, in group. It returns the spans that this fills.
func (f *fileCopy) startMoves(ctx context.Context, group *errgroup.Group, moves []chunk.Move) []chunk.Span {
	var filled []chunk.Span
	for _, move := range moves {
		filled = append(filled, move.To)
	}
	group.Go(func() error {
		for batch := range slices.Chunk(moves, movesPerCall) {
			reuse := partial.Reuse{Entry: f.entry, Partial: f.partial.Path, Moves: batch, Sparse: f.version.Sparse}
			err := f.to.CopyCalls().Reuse(ctx, f.to.root, reuse)
			if err != nil {
				return err
			}
		}
		f.addProgress(chunk.Total(filled))
		return nil
	})
	return filled
}
