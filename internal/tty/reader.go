//go:build unix

package tty

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"runtime"

	"golang.org/x/sys/unix"
)

// Reader returns a reader of file whose Read gives up when ctx is done, having
// consumed nothing. It leaves the descriptor's mode alone, since others share it.
func Reader(ctx context.Context, file *os.File) io.Reader { return reader{ctx, file} }

type reader struct {
	ctx  context.Context
	file *os.File
}

func (r reader) Read(p []byte) (int, error) {
	done, notify, err := os.Pipe()
	if err != nil {
		return 0, err
	}
	defer done.Close()
	defer notify.Close()
	defer context.AfterFunc(r.ctx, func() { notify.Close() })()

	for errors.Is(awaitEither(int(r.file.Fd()), int(done.Fd())), unix.EINTR) {
	}
	if r.ctx.Err() != nil {
		return 0, context.Cause(r.ctx)
	}
	return r.file.Read(p)
}

// awaitEither waits until a read of a or b would return at once, if only to fail.
func awaitEither(a, b int) (err error) {
	// On macOS only select can wait for a terminal, but it takes no high descriptor.
	if runtime.GOOS == "darwin" && max(a, b) < unix.FD_SETSIZE {
		var readable unix.FdSet
		readable.Set(a)
		readable.Set(b)
		_, err = unix.Select(max(a, b)+1, &readable, nil, nil, nil)
	} else {
		_, err = unix.Poll([]unix.PollFd{{Fd: int32(a), Events: unix.POLLIN}, {Fd: int32(b), Events: unix.POLLIN}}, -1)
	}
	return err
}

// NotifyResize sends to c whenever this process's terminal changes size, until
// [signal.Stop].
func NotifyResize(c chan<- os.Signal) { signal.Notify(c, unix.SIGWINCH) }

// Drain throws away the input that waits in a raw terminal.
func Drain(terminal *os.File) {
	for buffer := make([]byte, 4096); ; {
		var waiting unix.FdSet
		fd := int(terminal.Fd())
		waiting.Set(fd)
		if n, err := unix.Select(fd+1, &waiting, nil, nil, &unix.Timeval{}); n == 0 || err != nil {
			return
		} else if n, _ := terminal.Read(buffer); n == 0 {
			return
		}
	}
}
