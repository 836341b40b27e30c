package foreground

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"time"
)

const (
	// typeAhead is how many reads of the keyboard may wait for a terminal that
	// takes no input, before the keys that detach go unseen too.
	typeAhead = 4096
	// maxKeyBatch is how much waiting input is gathered into one write.
	maxKeyBatch = 32 << 10
	// lastKeysLimit is how long the keys typed before detaching get to leave.
	lastKeysLimit = 100 * time.Millisecond
)

// passKeys copies the keyboard to remote until ctx is done, the keyboard fails or
// the user detaches, and says which.
func passKeys(ctx context.Context, remote io.Writer, keyboard *keyboard, detach Detacher) error {
	queue := make(chan []byte, typeAhead)
	sent := make(chan struct{})
	go func() {
		defer close(sent)
		for keys := range queue {
			for len(queue) > 0 && len(keys) < maxKeyBatch {
				keys = append(keys, <-queue...)
			}
			_, _ = remote.Write(keys) // The output reports whatever makes this fail.
		}
	}()
	err := queueKeys(ctx, queue, keyboard, detach)
	close(queue)
	select {
	case <-sent:
	case <-ctx.Done():
	case <-time.After(lastKeysLimit):
	}
	return err
}

func queueKeys(ctx context.Context, queue chan<- []byte, keyboard *keyboard, detach Detacher) error {
	typed := make([]byte, 4<<10)
	for {
		n, secret, err := keyboard.read(ctx, typed)
		if err != nil {
			return streamError(fmt.Errorf("cannot read the terminal: %w", err))
		}
		keys, detached := typed[:n], false
		if detach != nil {
			keys, detached = detach(keys)
		}
		if secret {
			keys = nil
		}
		select {
		case queue <- bytes.Clone(keys):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		if detached {
			return ErrDetached
		}
	}
}
