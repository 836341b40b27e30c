package wire

import (
	"context"
	"io"
	"slices"
	"sync"

	"github.com/awf/awf/envs/internal/fault"
	"github.com/awf/awf/internal/buffer"
)

// batchSize is how many bytes of small frames are gathered into one write.
const batchSize = 16 << 10

// outbox orders the frames that wait for the link.
//
// Control frames never block their sender and go first. The sender of a data
// frame waits until it is taken, so streams take turns, and nothing that a call
// sends later can overtake its data.
type outbox struct {
	mu      sync.Mutex
	control []*buffer.Buffer
	data    []*dataFrame
	wake    chan struct{}
}

// A dataFrame is a data frame whose sender waits for taken to be closed.
type dataFrame struct {
	frame *buffer.Buffer
	taken chan struct{}
}

func (o *outbox) notify() {
	select {
	case o.wake <- struct{}{}:
	default:
	}
}

// sendControl queues a control frame without blocking.
func (o *outbox) sendControl(frame *buffer.Buffer) {
	o.addControl(frame)
	o.notify()
}

// addControl queues a control frame without waking the writer.
func (o *outbox) addControl(frame *buffer.Buffer) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.control = append(o.control, frame)
}

// backlog returns the number of control frames that are waiting.
func (o *outbox) backlog() int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return len(o.control)
}

// sendData queues a data frame and waits until the writer takes it. If ctx is done or
// abandon is closed first, the frame is never sent, and the error is ctx's or
// io.ErrClosedPipe.
func (o *outbox) sendData(ctx context.Context, abandon <-chan struct{}, frame *buffer.Buffer) (err error) {
	p := &dataFrame{frame: frame, taken: make(chan struct{})}
	o.mu.Lock()
	o.data = append(o.data, p)
	o.mu.Unlock()
	o.notify()
	select {
	case <-p.taken:
		return nil
	case <-ctx.Done():
		err = fault.Done(ctx)
	case <-abandon:
		err = io.ErrClosedPipe
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	i := slices.Index(o.data, p)
	if i < 0 {
		return nil // The writer has taken it in the meantime.
	}
	o.data = slices.Delete(o.data, i, i+1)
	frame.Release()
	return err
}

// take appends to frames all control frames, and data frames worth one write.
func (o *outbox) take(frames []*buffer.Buffer) []*buffer.Buffer {
	o.mu.Lock()
	defer o.mu.Unlock()
	frames = append(frames, o.control...)
	clear(o.control)
	o.control = o.control[:0]
	count := 0
	for size := 0; count < len(o.data) && size < batchSize; count++ {
		p := o.data[count]
		frames = append(frames, p.frame)
		size += len(p.frame.Bytes)
		close(p.taken)
	}
	o.data = slices.Delete(o.data, 0, count)
	return frames
}
