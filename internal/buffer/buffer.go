// Package buffer recycles the byte slices that bulk data passes through.
package buffer

import (
	"math/bits"
	"sync"
)

// Chunk is how much bulk data moves at a time.
const Chunk = 256 << 10

// pools[i] holds buffers with a capacity of 1<<i. Size classes keep a queue of
// small messages from pinning large buffers.
var pools [20]sync.Pool

// Buffer holds a slice from the pool. It must not be used after Release.
type Buffer struct{ Bytes []byte }

// Get returns a buffer of n bytes with arbitrary content.
func Get(n int) *Buffer {
	class := bits.Len(uint(max(n, 64) - 1))
	if class >= len(pools) {
		return &Buffer{Bytes: make([]byte, n)}
	}
	if b, ok := pools[class].Get().(*Buffer); ok {
		b.Bytes = b.Bytes[:n]
		return b
	}
	return &Buffer{Bytes: make([]byte, n, 1<<class)}
}

// Release returns b to the pool. It does nothing if b is nil.
func (b *Buffer) Release() {
	if b == nil {
		return
	}
	if class := bits.Len(uint(cap(b.Bytes) - 1)); class < len(pools) {
		pools[class].Put(b)
	}
}
