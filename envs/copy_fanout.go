package envs

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"
)

// maxSharedBytes bounds the compressed streams that one [Fanout] keeps.
const maxSharedBytes = 128 << 20

// A Fanout copies the same sources to many destinations. It lists each source once, and reads
// and compresses its small files once for all the destinations that lack the same ones. It keeps
// up to 128 MiB of compressed data; what does not fit is read again for each destination, as large files are.
//
// Its methods may be called at the same time, and no call waits for the destination of
// another. Since it does not look at a source twice, use a new Fanout once a source has
// changed. Calls share a source if they give the same Env, or the same pointer to a wrapper
// around one. The zero value is ready for use.
type Fanout struct {
	listings memo[*listing]
	streams  memo[*sharedStream]
	// keptBytes is the size of all streams, including those that are being packed.
	keptBytes atomic.Int64
}

// Copy is [Copy] for one of the destinations.
func (f *Fanout) Copy(ctx context.Context, from, to Location, opts CopyOptions) (CopyReport, error) {
	c := newCopier(from, to, opts)
	c.fanout = f
	return c.run(ctx)
}

// Sync is [Sync] for one of the destinations.
func (f *Fanout) Sync(ctx context.Context, from, to Location, opts CopyOptions) (CopyReport, error) {
	c := newCopier(from, to, opts)
	c.fanout = f
	c.skipUnchanged = true
	return c.run(ctx)
}

// listSource lists the whole source. The caller may change the listing.
func (c *copier) listSource(ctx context.Context) (*listing, error) {
	list := func() (*listing, error) { return c.from.list(ctx, c.opts.Filter, true) }
	if c.fanout == nil {
		return list()
	}
	shared, err := c.fanout.listings.get(ctx, c.from.keyFor(fmt.Sprintf("%#v", c.opts.Filter)), list)
	if err != nil {
		return nil, err
	}
	own := *shared
	own.entries = slices.Clone(shared.entries)
	own.index = maps.Clone(shared.index)
	own.unreadable = slices.Clone(shared.unreadable)
	return &own, nil
}

// packSource writes the stream of the entries at paths to w.
func (c *copier) packSource(ctx context.Context, w io.Writer, paths []string) error {
	pack := func(w io.Writer) error { return c.from.Pack(ctx, c.from.root, w, PackOptions{Paths: paths}) }
	if c.fanout == nil {
		return withQueue(w, pack)
	}
	stream, err := c.fanout.streams.get(ctx, c.from.keyFor(paths...), func() (*sharedStream, error) {
		return c.fanout.keepStream(pack)
	})
	if err != nil {
		return err
	}
	if stream.overflowed {
		return pack(w)
	}
	for _, piece := range stream.pieces {
		if _, err := w.Write(piece); err != nil {
			return &Error{Kind: ErrCallback, Op: "pack", Path: c.from.root, Err: err}
		}
	}
	return nil
}

// keepStream packs into memory, so that the pace of one destination is not that of all.
func (f *Fanout) keepStream(pack func(io.Writer) error) (*sharedStream, error) {
	stream := &sharedStream{keptBytes: &f.keptBytes}
	err := pack(stream)
	if err == nil {
		return stream, nil
	}
	f.keptBytes.Add(-stream.size)
	if stream.overflowed {
		return &sharedStream{overflowed: true}, nil
	}
	return nil, err
}

// sharedStream is what Pack has written.
type sharedStream struct {
	pieces [][]byte
	size   int64
	// overflowed says that the stream did not fit, so that each destination needs its own.
	overflowed bool
	keptBytes  *atomic.Int64
}

func (s *sharedStream) Write(p []byte) (int, error) {
	s.size += int64(len(p))
	if s.keptBytes.Add(int64(len(p))) > maxSharedBytes {
		s.overflowed = true
		return 0, errors.New("the stream is too long to keep")
	}
	s.pieces = append(s.pieces, slices.Clone(p))
	return len(p), nil
}

// sourceKey identifies something that was asked of a source.
type sourceKey struct {
	// machine is the environment itself, since two with one ID may be different users or containers.
	machine ExecutionEnv
	root    string
	request [sha256.Size]byte
}

func (s side) keyFor(request ...string) sourceKey {
	sum := sha256.New()
	for _, word := range request {
		sum.Write([]byte(word + "\x00"))
	}
	return sourceKey{machine: s.ExecutionEnv, root: s.root, request: [sha256.Size]byte(sum.Sum(nil))}
}

// A memo holds values that several callers need and one of them computes.
type memo[T any] struct {
	mu    sync.Mutex
	slots map[sourceKey]*memoSlot[T]
}

type memoSlot[T any] struct {
	turn  *semaphore.Weighted
	value T
	known bool
}

// get returns the value for key, and calls compute if there is none yet. A failure is not kept,
// because it may be only that this caller was cancelled: the next caller computes anew.
func (m *memo[T]) get(ctx context.Context, key sourceKey, compute func() (T, error)) (T, error) {
	// A caller's wrapper around an environment may be a value that no map can have as a key.
	if !reflect.ValueOf(key.machine).Comparable() {
		return compute()
	}
	var none T
	slot := m.slot(key)
	if err := slot.turn.Acquire(ctx, 1); err != nil {
		return none, &Error{Kind: KindOf(err), Op: "read", Path: key.root, Err: err}
	}
	defer slot.turn.Release(1)
	if slot.known {
		return slot.value, nil
	}
	value, err := compute()
	if err != nil {
		return none, err
	}
	slot.value = value
	slot.known = true
	return value, nil
}

func (m *memo[T]) slot(key sourceKey) *memoSlot[T] {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.slots == nil {
		m.slots = map[sourceKey]*memoSlot[T]{}
	}
	if m.slots[key] == nil {
		m.slots[key] = &memoSlot[T]{turn: semaphore.NewWeighted(1)}
	}
	return m.slots[key]
}
