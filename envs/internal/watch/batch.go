package watch

import (
	"maps"
	"slices"

	"github.com/awf/awf/envs"
)

// maxBatch bounds the bytes of the paths that wait in any one place. It also
// keeps a batch within one frame of the protocol.
const maxBatch = 1 << 20

// A batch gathers changes in bounded memory. The zero value is empty.
type batch struct {
	paths    map[string]struct{}
	size     int
	overflow bool
}

func (b *batch) add(path string) {
	if _, known := b.paths[path]; known {
		return
	}
	if b.size+len(path) > maxBatch {
		b.overflow = true
		return
	}
	if b.paths == nil {
		b.paths = make(map[string]struct{})
	}
	b.paths[path] = struct{}{}
	b.size += len(path)
}

func (b *batch) addAll(changes envs.Changes) {
	for _, path := range changes.Paths {
		b.add(path)
	}
	b.overflow = b.overflow || changes.Overflow
}

// Merge returns two batches as one, which overflows if they do not fit.
func Merge(first, second envs.Changes) envs.Changes {
	var both batch
	both.addAll(first)
	both.addAll(second)
	return both.take()
}

func (b *batch) empty() bool { return len(b.paths) == 0 && !b.overflow }

func (b *batch) take() envs.Changes {
	changes := envs.Changes{Paths: slices.Sorted(maps.Keys(b.paths)), Overflow: b.overflow}
	*b = batch{}
	return changes
}
