package fleet

import (
	"fmt"
	"io"
	"math"
	"sync"
)

// maxInput bounds the input, all of which is kept for the targets that start later.
const maxInput = 64 << 20

// replay lets every target read one stream from its start. It reads the source only
// as far as the fastest of them asks.
type replay struct {
	source io.Reader
	// fetching is held during a read of source. That can block, so mu is not held then.
	fetching sync.Mutex

	mu   sync.Mutex
	data []byte
	err  error
}

func (r *replay) reader() io.Reader { return io.NewSectionReader(r, 0, math.MaxInt64) }

// ReadAt may return fewer than len(p) bytes without an error. That departs from
// io.ReaderAt, but its only caller is a SectionReader's Read, which allows it.
func (r *replay) ReadAt(p []byte, offset int64) (int, error) {
	if n, err := r.buffered(p, offset); n > 0 || err != nil {
		return n, err
	}

	r.fetching.Lock()
	defer r.fetching.Unlock()
	// Another target may have fetched more while this one waited for the lock.
	if n, err := r.buffered(p, offset); n > 0 || err != nil {
		return n, err
	}
	n, err := r.source.Read(p)

	r.mu.Lock()
	defer r.mu.Unlock()
	r.data = append(r.data, p[:n]...)
	r.err = err
	if len(r.data) > maxInput {
		r.err = fmt.Errorf("input for several hosts is at most %d MiB; send it with awf cp", maxInput>>20)
	}
	return n, r.err
}

// buffered copies what has been fetched. Past the end of that it returns the source's
// error, which is nil if more may come.
func (r *replay) buffered(p []byte, offset int64) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if offset < int64(len(r.data)) {
		return copy(p, r.data[offset:]), nil
	}
	return 0, r.err
}
