//go:build unix

package tty

import (
	"context"
	"errors"
	"io"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// Reader returns a reader of file whose Read gives up when ctx is done, having
// consumed nothing. It leaves the descriptor's mode alone, since others share it.
func Reader(ctx context.Context, file *os.File) io.Reader { return reader{ctx: ctx, file: file} }

type reader struct {
	ctx  context.Context
	file *os.File
}

func (r reader) Read(p []byte) (int, error) {
	// The end of the context closes this pipe, which can be waited for beside the file.
	done, notify, err := os.Pipe()
	if err != nil {
		return 0, err
	}
	defer done.Close()
	defer notify.Close()
	stop := context.AfterFunc(r.ctx, func() { notify.Close() })
	defer stop()

	for {
		err := awaitEither(int(r.file.Fd()), int(done.Fd()))
		if !errors.Is(err, unix.EINTR) {
			break
		}
	}
	if r.ctx.Err() != nil {
		return 0, context.Cause(r.ctx)
	}
	return r.file.Read(p)
}

// awaitEither waits until a read of a or b would return at once, if only to fail.
func awaitEither(a, b int) error {
	// On macOS only select can wait for a terminal, but it takes no high descriptor.
	if runtime.GOOS == "darwin" && max(a, b) < unix.FD_SETSIZE {
		var readable unix.FdSet
		readable.Set(a)
		readable.Set(b)
		_, err := unix.Select(max(a, b)+1, &readable, nil, nil, nil)
		return err
	}

	fds := []unix.PollFd{{Fd: int32(a), Events: unix.POLLIN}, {Fd: int32(b), Events: unix.POLLIN}}
	_, err := unix.Poll(fds, -1)
	return err
}

// Drain removes the input that waits in a raw terminal, and returns it.
func Drain(terminal *os.File) (input []byte) {
	fd := int(terminal.Fd())
	buffer := make([]byte, 4096)
	for {
		var readable unix.FdSet
		readable.Set(fd)
		if n, err := unix.Select(fd+1, &readable, nil, nil, &unix.Timeval{}); n == 0 || err != nil {
			return input
		}
		n, _ := terminal.Read(buffer)
		if n == 0 {
			return input
		}
		input = append(input, buffer[:n]...)
	}
}
