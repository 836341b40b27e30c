// Package chunk finds what two versions of a file have in common.
//
// A file is cut into chunks at places that its content decides, so an insertion changes only the
// chunks around it. Runs of chunks form groups in the same way. Two sides compare their groups
// first, and then the chunks of only those groups that differ.
package chunk

import (
	"math"
	"math/bits"
)

const (
	// Chunks have about three times the least size. That is smallestChunk, unless the file
	// could then have more than maxChunks.
	smallestChunk = 2 << 10
	maxChunks     = 1 << 19
	// maxUngrouped is how many chunks cost less to list than a further round trip does.
	maxUngrouped = 512
	// reach is how many times the new version's size is searched of the old one.
	reach = 4
)

// Span is a range of a file's bytes.
type Span struct{ Offset, Length int64 }

// End returns the offset just after the span.
func (s Span) End() int64 { return s.Offset + s.Length }

// Total returns the number of bytes in spans.
func Total(spans []Span) (bytes int64) {
	for _, span := range spans {
		bytes += span.Length
	}
	return bytes
}

// Hash is a seeded XXH3 of 128 bits.
type Hash [16]byte

// A Piece is a chunk or a group.
type Piece struct {
	Span
	Hash Hash
}

// Level says into what a file is cut.
type Level int

// The levels, from the coarsest. Whole makes no cut, and gives only the sum.
const (
	Whole Level = iota
	Groups
	Chunks
)

// Scheme holds what both sides of one transfer must agree on.
type Scheme struct {
	// Seed is new for each transfer, so that no two contents have the same hash twice.
	Seed uint64
	// Size is that of the new version. The sizes of chunks and groups follow from it, in
	// such a way that no file has more pieces than fit in memory.
	Size int64
}

// Searched returns the part of the old version in which pieces are looked for.
func (s Scheme) Searched() Span { return Span{Length: min(s.Size, math.MaxInt64/reach) * reach} }

// HasGroups reports whether groups are anything other than single chunks.
func (s Scheme) HasGroups() bool { return s.chunksPerGroup() > 1 }

// minChunk returns the least size of a chunk, which is a power of two.
func (s Scheme) minChunk() int64 {
	size := int64(smallestChunk)
	for s.Size/size > maxChunks {
		size *= 2
	}
	return size
}

func (s Scheme) maxChunk() int64 { return 8 * s.minChunk() }

// chunksPerGroup returns a power of two near the square root of the number of chunks. That
// makes the two lists for a single change shortest.
func (s Scheme) chunksPerGroup() int64 {
	chunks := s.Size / (3 * s.minChunk())
	if chunks <= maxUngrouped {
		return 1
	}
	return 1 << (bits.Len64(uint64(chunks)) / 2)
}

func (s Scheme) minChunksPerGroup() int64 { return max(1, s.chunksPerGroup()/4) }
func (s Scheme) maxChunksPerGroup() int64 { return 3 * s.chunksPerGroup() }

// minPiece returns the least size of a piece that does not end its span or the file.
func (s Scheme) minPiece(level Level) int64 {
	if level == Groups {
		return s.minChunk() * s.minChunksPerGroup()
	}
	return s.minChunk()
}
