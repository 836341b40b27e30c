package envs

import (
	"io"
	"slices"

	"golang.org/x/sync/semaphore"

	"github.com/awf/awf/internal/buffer"
)

// A writeQueue holds at most queuedPieces pieces of at most queuedPieceSize bytes, which makes 16 MiB.
// That is about what is compressed while a long link is still in slow start.
const (
	queuedPieces    = 512
	queuedPieceSize = 32 << 10
)

// maxQueues bounds the memory of a program that copies from many hosts at once. So many copies
// keep it busy without queues.
const maxQueues = 4

var queues = semaphore.NewWeighted(maxQueues)

// writeQueue lets a compressor go on while the link stalls, and the link go on while it does.
type writeQueue struct {
	pieces chan *buffer.Buffer
	// stopped is closed once no more pieces are passed on. After that, err says why.
	stopped chan struct{}
	err     error
}

// withQueue calls produce with a writer that returns before w has taken the data. It waits
// until w has taken all of it, or has failed. If all queues are in use, produce gets w itself.
func withQueue(w io.Writer, produce func(io.Writer) error) error {
	if !queues.TryAcquire(1) {
		return produce(w)
	}
	defer queues.Release(1)

	q := &writeQueue{pieces: make(chan *buffer.Buffer, queuedPieces), stopped: make(chan struct{})}
	go func() {
		defer close(q.stopped)
		q.err = q.drain(w)
	}()
	err := produce(q)
	close(q.pieces)
	<-q.stopped
	if err == nil && q.err != nil {
		return &Error{Kind: ErrCallback, Op: "pack", Err: q.err}
	}
	return err
}

func (q *writeQueue) Write(data []byte) (written int, err error) {
	for part := range slices.Chunk(data, queuedPieceSize) {
		piece := buffer.Get(len(part))
		copy(piece.Bytes, part)
		select {
		case q.pieces <- piece:
			written += len(part)
		case <-q.stopped:
			return written, q.err
		}
	}
	return written, nil
}

// drain passes the pieces on. It joins those that are waiting, since each write becomes a frame.
func (q *writeQueue) drain(w io.Writer) error {
	chunk := buffer.Get(buffer.Chunk)
	defer chunk.Release()
	joined := chunk.Bytes[:0]
	for piece := range q.pieces {
		joined = append(joined, piece.Bytes...)
		piece.Release()
		if len(q.pieces) > 0 && len(joined)+queuedPieceSize <= buffer.Chunk {
			continue
		}
		if _, err := w.Write(joined); err != nil {
			return err
		}
		joined = joined[:0]
	}
	return nil
}
