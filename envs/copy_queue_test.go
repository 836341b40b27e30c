package envs

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"slices"
	"testing"
)

func TestQueueTakesDataWhileItsWriterStalls(t *testing.T) {
	data := make([]byte, 3<<20)
	rand.Read(data)
	r, w := io.Pipe()
	queued := make(chan struct{})
	go func() {
		w.CloseWithError(withQueue(w, func(queue io.Writer) error {
			defer close(queued)
			for part := range slices.Chunk(data, 50_000) {
				if _, err := queue.Write(part); err != nil {
					return err
				}
			}
			return nil
		}))
	}()
	<-queued
	got, err := io.ReadAll(r)
	if err != nil || !bytes.Equal(got, data) {
		t.Errorf("got %d bytes of %d, or other ones: %v", len(got), len(data), err)
	}
}

func TestQueueReportsItsWritersFailure(t *testing.T) {
	// The first size is queued whole before the failure shows, and the second cannot be.
	for _, size := range []int{1, 2 * queuedPieces * queuedPieceSize} {
		r, w := io.Pipe()
		r.Close()
		err := withQueue(w, func(queue io.Writer) error {
			_, err := queue.Write(make([]byte, size))
			return err
		})
		if !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("for %d bytes: got %v", size, err)
		}
	}
}

func TestOnlyAFewCopiesAtOnceHaveQueues(t *testing.T) {
	queued := 0
	var open func(copies int) error
	open = func(copies int) error {
		if copies == 0 {
			return nil
		}
		return withQueue(io.Discard, func(w io.Writer) error {
			if w != io.Discard {
				queued++
			}
			return open(copies - 1)
		})
	}
	// The second round finds the queues free again.
	for range 2 {
		queued = 0
		if err := open(3 * maxQueues); err != nil || queued != maxQueues {
			t.Errorf("%d copies had queues, want %d: %v", queued, maxQueues, err)
		}
	}
}
