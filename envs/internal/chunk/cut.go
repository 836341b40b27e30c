package chunk

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"sync"

	"github.com/zeebo/xxh3"
)

// gear gives each byte its part in the rolling hash. Both sides must have the same.
var gear = sync.OnceValue(func() *[256]uint64 {
	var table [256]uint64
	numbers := rand.NewPCG(1, 2)
	for i := range table {
		table[i] = numbers.Uint64()
	}
	return &table
})

// A Cutter cuts what is written to it. It holds none of the content.
type Cutter struct {
	scheme             Scheme
	level              Level
	minChunk, maxChunk int64
	sum, chunk, group  *xxh3.Hasher128
	list               []byte

	// These describe the chunk and the group that are not yet complete.
	rolling                  uint64
	chunkLength, groupLength int64
	chunksInGroup            int64
}

// NewCutter returns a cutter that is at the start of a span.
func NewCutter(scheme Scheme, level Level) *Cutter {
	if level == Groups && !scheme.HasGroups() {
		level = Chunks
	}
	return &Cutter{
		scheme:   scheme,
		level:    level,
		minChunk: scheme.minChunk(),
		maxChunk: scheme.maxChunk(),
		sum:      xxh3.NewSeed128(scheme.Seed),
		chunk:    xxh3.NewSeed128(scheme.Seed),
		group:    xxh3.NewSeed128(scheme.Seed),
	}
}

// Write never fails.
func (c *Cutter) Write(data []byte) (int, error) {
	_, _ = c.sum.Write(data)
	for rest := data; c.level != Whole && len(rest) > 0; {
		n, complete := c.scan(rest)
		_, _ = c.chunk.Write(rest[:n])
		c.chunkLength += int64(n)
		rest = rest[n:]
		if complete {
			c.endChunk()
		}
	}
	return len(data), nil
}

// scan returns how much of data belongs to the present chunk, and whether that completes it.
func (c *Cutter) scan(data []byte) (n int, complete bool) {
	// A long chunk ends more readily, since all of it is sent for one changed byte. The
	// limit on its length is a poor place to end, because an insertion moves it.
	limit, spacing := 5*c.minChunk, 2*c.minChunk
	if c.chunkLength >= limit {
		limit, spacing = c.maxChunk, c.minChunk/2
	}
	data = data[:min(int64(len(data)), limit-c.chunkLength)]
	skipped := int(min(int64(len(data)), max(0, c.minChunk-c.chunkLength)))

	n, c.rolling = roll(gear(), data[skipped:], c.rolling, math.MaxUint64/uint64(spacing))
	if n > 0 {
		return skipped + n, true
	}
	return len(data), c.chunkLength+int64(len(data)) == c.maxChunk
}

// roll feeds data to the rolling hash until that falls below threshold, and returns how many
// bytes this took, or zero if it never does.
func roll(table *[256]uint64, data []byte, hash, threshold uint64) (n int, next uint64) {
	// Four bytes a turn make the loop's own cost small. The second and the fourth hash are not
	// derived from the one just before, so that the processor need not wait for that.
	for ; n+4 <= len(data); n += 4 {
		four := data[n : n+4 : n+4]
		a, b, c, d := table[four[0]], table[four[1]], table[four[2]], table[four[3]]
		first := hash<<1 + a
		second := hash<<2 + (a<<1 + b)
		third := second<<1 + c
		fourth := second<<2 + (c<<1 + d)
		if first < threshold || second < threshold || third < threshold || fourth < threshold {
			break
		}
		hash = fourth
	}
	for ; n < len(data); n++ {
		hash = hash<<1 + table[data[n]]
		if hash < threshold {
			return n + 1, hash
		}
	}
	return 0, hash
}

func (c *Cutter) endChunk() {
	hash := c.chunk.Sum128()
	hashBytes := hash.Bytes()
	length := c.chunkLength
	c.chunk.Reset()
	c.chunkLength = 0
	c.rolling = 0
	if c.level == Chunks {
		c.addPiece(length, hashBytes)
		return
	}

	_, _ = c.group.Write(hashBytes[:])
	c.groupLength += length
	c.chunksInGroup++
	// A long group ends more readily, since all its chunks are listed for one changed byte.
	spacing := c.scheme.chunksPerGroup()
	if c.chunksInGroup >= spacing {
		spacing /= 8
	}
	isBoundary := hash.Lo%uint64(spacing) == 0
	isFull := c.chunksInGroup == c.scheme.maxChunksPerGroup()
	if isFull || isBoundary && c.chunksInGroup >= c.scheme.minChunksPerGroup() {
		c.endGroup()
	}
}

func (c *Cutter) endGroup() {
	c.addPiece(c.groupLength, c.group.Sum128().Bytes())
	c.group.Reset()
	c.groupLength = 0
	c.chunksInGroup = 0
}

func (c *Cutter) addPiece(length int64, hash Hash) {
	c.list = binary.AppendUvarint(c.list, uint64(length))
	c.list = append(c.list, hash[:]...)
}

// EndSpan completes the last piece of a span. A span that starts where a piece of the whole file
// does is cut just as it is within the whole file.
func (c *Cutter) EndSpan() {
	if c.chunkLength > 0 {
		c.endChunk()
	}
	if c.groupLength > 0 {
		c.endGroup()
	}
}

// List describes the spans that have been ended.
func (c *Cutter) List() List { return List{Pieces: c.list, Sum: c.sum.Sum128().Bytes()} }
