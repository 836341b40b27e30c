package fault

import (
	"context"
	"errors"
	"io"

	"github.com/awf/awf/envs"
	"github.com/awf/awf/internal/buffer"
)

// Copy is io.Copy that stops when ctx is done.
func Copy(ctx context.Context, w io.Writer, r io.Reader) (copied int64, err error) {
	chunk := buffer.Get(buffer.Chunk)
	defer chunk.Release()
	for {
		n, readErr := r.Read(chunk.Bytes)
		if err := Done(ctx); err != nil {
			return copied, err
		}
		if n > 0 {
			written, err := w.Write(chunk.Bytes[:n])
			copied += int64(written)
			if err != nil {
				return copied, err
			}
		}
		if readErr == io.EOF {
			return copied, nil
		}
		if readErr != nil {
			return copied, readErr
		}
	}
}

// CallerReader wraps a caller's reader, and gives its failures the kind envs.ErrCallback.
type CallerReader struct{ R io.Reader }

func (c CallerReader) Read(p []byte) (int, error) {
	n, err := c.R.Read(p)
	if err == io.EOF {
		return n, err
	}
	return n, Callback(err)
}

// CallerWriter wraps a caller's writer, and gives its failures the kind envs.ErrCallback.
type CallerWriter struct{ W io.Writer }

func (c CallerWriter) Write(p []byte) (int, error) {
	n, err := c.W.Write(p)
	if err == nil && n < len(p) {
		err = io.ErrShortWrite
	}
	return n, Callback(err)
}

// Feed copies a caller's reader to a command's stdin and closes it. A command
// need not read its input, so only the reader's failure is returned; stdin then
// stays open, so that the command does not take half its input for the whole.
func Feed(ctx context.Context, stdin io.WriteCloser, r io.Reader) error {
	_, err := Copy(ctx, stdin, CallerReader{R: r})
	if errors.Is(err, envs.ErrCallback) {
		return err
	}
	if err == nil {
		stdin.Close()
	}
	return nil
}
