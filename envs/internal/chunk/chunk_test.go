package chunk_test

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/awf/awf/envs/internal/chunk"
)

// cut returns the list for spans of content, which it writes in parts of step bytes.
func cut(query chunk.Query, content []byte, step int) chunk.List {
	cutter := chunk.NewCutter(query.Scheme, query.Level)
	for _, span := range query.Spans {
		for part := range slices.Chunk(content[span.Offset:span.End()], step) {
			_, _ = cutter.Write(part)
		}
		cutter.EndSpan()
	}
	return cutter.List()
}

func piecesOf(t *testing.T, query chunk.Query, content []byte, step int) []chunk.Piece {
	t.Helper()
	pieces, err := query.Parse(cut(query, content, step))
	if err != nil {
		t.Fatal(err)
	}
	return pieces
}

func noise(size int) []byte {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	return content
}

func TestPiecesDependOnlyOnContentAndSeed(t *testing.T) {
	content := noise(5 << 20)
	scheme := chunk.Scheme{Seed: 1, Size: int64(len(content))}
	whole := chunk.Query{Scheme: scheme, Level: chunk.Groups, Spans: []chunk.Span{{Length: scheme.Size}}}
	groups := piecesOf(t, whole, content, len(content))
	if len(groups) < 4 || !slices.Equal(groups, piecesOf(t, whole, content, 999)) {
		t.Errorf("the %d groups depend on the size of the writes", len(groups))
	}

	whole.Level = chunk.Chunks
	byGroup := chunk.Query{Scheme: scheme, Level: chunk.Chunks, Spans: chunk.Unmatched(groups, nil)}
	chunks := piecesOf(t, whole, content, 1<<20)
	if !slices.Equal(chunks, piecesOf(t, byGroup, content, 1<<20)) {
		t.Error("a group is cut differently on its own")
	}
	if average := len(content) / len(chunks); average < 5<<10 || average > 7<<10 {
		t.Errorf("chunks have %d bytes on average", average)
	}
	whole.Scheme.Seed = 2
	if moves, _ := chunk.Match(piecesOf(t, whole, content, 1<<20), chunks); len(moves) > 0 {
		t.Error("another seed gives the same hashes")
	}
}

// One changed byte costs the list of all the chunks in its group, and is likeliest to be in a long one.
func TestNoGroupIsMuchLongerThanTheAverage(t *testing.T) {
	content := noise(16 << 20)
	size := int64(len(content))
	for seed := range uint64(3) {
		query := chunk.Query{Scheme: chunk.Scheme{Seed: seed, Size: size}, Level: chunk.Groups}
		query.Spans = []chunk.Span{{Length: size}}
		groups := piecesOf(t, query, content, 1<<20)
		average := size / int64(len(groups))
		for _, group := range groups {
			if group.Length > average*9/4 {
				t.Errorf("with seed %d, a group has %d bytes, and the average is %d", seed, group.Length, average)
			}
		}
	}
}

func TestMovesAndMissingSpansRebuildTheFile(t *testing.T) {
	old := noise(1 << 20)
	random := rand.New(rand.NewPCG(1, 1))
	for range 20 {
		at := random.IntN(len(old) - 9000)
		edited := slices.Concat(old[:at], make([]byte, random.IntN(9000)), old[at+random.IntN(9000):])
		query := chunk.Query{Scheme: chunk.Scheme{Seed: random.Uint64(), Size: int64(len(edited))}, Level: chunk.Chunks}
		query.Spans = []chunk.Span{{Length: int64(len(old))}}
		had := piecesOf(t, query, old, 1<<20)
		query.Spans = []chunk.Span{{Length: int64(len(edited))}}
		moves, missing := chunk.Match(piecesOf(t, query, edited, 1<<20), had)

		built := make([]byte, len(edited))
		var moved []chunk.Span
		for _, move := range moves {
			copy(built[move.To.Offset:move.To.End()], old[move.From:])
			moved = append(moved, move.To)
		}
		for _, span := range slices.Concat(chunk.Batches(chunk.Without(query.Spans, moved), 5000)...) {
			copy(built[span.Offset:span.End()], edited[span.Offset:])
		}
		if !bytes.Equal(built, edited) || chunk.Total(missing) > 128<<10 {
			t.Fatalf("an edit at %d leaves %d bytes missing, or the file wrong", at, chunk.Total(missing))
		}
	}
}

func FuzzLyingList(f *testing.F) {
	spans := []chunk.Span{{Offset: 100, Length: 50 << 10}, {Offset: 80 << 10, Length: 40 << 10}}
	query := chunk.Query{Scheme: chunk.Scheme{Size: 120 << 10}, Level: chunk.Chunks, Spans: spans}
	f.Add(cut(query, noise(120<<10), 1<<20).Pieces)
	f.Add(bytes.Repeat([]byte{1}, 17*100))
	f.Add(append(bytes.Repeat([]byte{0xff}, 9), bytes.Repeat([]byte{1}, 17)...))
	f.Fuzz(func(t *testing.T, lie []byte) {
		pieces, err := query.Parse(chunk.List{Pieces: lie})
		if err != nil {
			return
		}
		if len(pieces) > 90/4+len(spans) {
			t.Errorf("%d pieces were accepted", len(pieces))
		}
		for _, piece := range pieces {
			if piece.Length <= 0 || len(chunk.Without([]chunk.Span{piece.Span}, spans)) > 0 {
				t.Errorf("%v was not asked for", piece.Span)
			}
		}
	})
}
