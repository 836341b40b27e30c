// Package memlimit bounds the memory of what is collected from a machine, which may
// send without end.
package memlimit

import "fmt"

const (
	limit = 1 << 30
	// overhead stands for an item's fixed fields and its place in a list or a map.
	overhead = 200
)

// ErrFull says that a list has taken all the memory that it may.
var ErrFull = fmt.Errorf("the list is over %d GiB, or about four million entries: take it in parts", limit>>30)

// Budget counts what one list holds. The zero value is empty.
type Budget struct{ spent int64 }

// Spend counts one item, given its texts.
func (b *Budget) Spend(texts ...string) error {
	b.spent += overhead
	for _, text := range texts {
		b.spent += int64(len(text))
	}
	if b.spent > limit {
		return ErrFull
	}
	return nil
}
