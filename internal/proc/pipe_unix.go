//go:build unix

package proc

import (
	"errors"
	"io"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// OutputPipe returns a pipe for a command to write to. Our end has deadlines.
func OutputPipe() (ours, theirs *os.File, err error) { return os.Pipe() }

// InputPipe returns a pipe for a command to read. Our end has deadlines.
func InputPipe() (ours, theirs *os.File, err error) {
	theirs, ours, err = os.Pipe()
	return ours, theirs, err
}

// PipeData returns a reader of a pipe from [OutputPipe] that reports EOF only once the pipe has no writer.
func PipeData(pipe *os.File) io.Reader { return pipe }

func (r heldReader) Read(p []byte) (int, error) {
	raw, err := r.pipe.SyscallConn()
	if err != nil {
		return 0, err
	}
	var n int
	var readErr error
	err = raw.Control(func(fd uintptr) { n, readErr = unix.Read(int(fd), p) })
	switch {
	case err != nil:
		return 0, err
	case n == 0 || errors.Is(readErr, unix.EAGAIN):
		return 0, io.EOF
	}
	return max(n, 0), readErr
}

// PendingBytes returns how much a pipe holds.
func PendingBytes(pipe *os.File) (n int64) {
	raw, err := pipe.SyscallConn()
	if err != nil {
		return 0
	}
	_ = raw.Control(func(fd uintptr) {
		count, _ := unix.IoctlGetInt(int(fd), fionread())
		n = int64(count)
	})
	return n
}

// fionread is the FIONREAD request, which x/sys/unix does not name.
func fionread() uint {
	if runtime.GOOS == "linux" {
		return 0x541b
	}
	return 0x4004667f
}
