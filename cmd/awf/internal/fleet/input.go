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
	source   io.Reader
	fetching sync.Mutex // held while the source blocks, which mu never is

	mu   sync.Mutex
	data []byte
	err  error
}

func (r *replay) reader() io.Reader { return io.NewSectionReader(r, 0, math.MaxInt64) }

// ReadAt returns what has come so far, which a SectionReader's Read allows.
func (r *replay) ReadAt(p []byte, offset int64) (int, error) {
	if n, err := r.buffered(p, offset); n > 0 || err != nil {
		return n, err
	}
	r.fetching.Lock()
	defer r.fetching.Unlock()
	if n, err := r.buffered(p, offset); n > 0 || err != nil {
		return n, err
	}
	n, err := r.source.Read(p)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.data, r.err = append(r.data, p[:n]...), err; len(r.data) > maxInput {
		r.err = fmt.Errorf("input for several hosts is at most %d MiB; send it with awf cp", maxInput>>20)
	}
	return n, r.err
}

func (r *replay) buffered(p []byte, offset int64) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if offset < int64(len(r.data)) {
		return copy(p, r.data[offset:]), nil
	}
	return 0, r.err
}
