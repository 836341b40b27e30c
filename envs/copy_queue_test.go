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
