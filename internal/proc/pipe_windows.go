package proc

import (
	"crypto/rand"
	"io"
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

const pipeBufferSize = 64 << 10

var (
	kernel32      = windows.NewLazySystemDLL("kernel32.dll")
	peekNamedPipe = kernel32.NewProc("PeekNamedPipe")
)

// OutputPipe returns a pipe for a command to write to. Our end has deadlines.
func OutputPipe() (ours, theirs *os.File, err error) {
	return namedPipe(windows.PIPE_ACCESS_INBOUND, windows.GENERIC_WRITE|windows.FILE_READ_ATTRIBUTES)
}

// InputPipe returns a pipe for a command to read. Our end has deadlines.
func InputPipe() (ours, theirs *os.File, err error) {
	return namedPipe(windows.PIPE_ACCESS_OUTBOUND, windows.GENERIC_READ|windows.FILE_WRITE_ATTRIBUTES)
}

// namedPipe makes a pipe that is overlapped at our end, which deadlines need and [os.Pipe]
// is not. The other end blocks, as programs expect. Nobody else can connect to it afterwards.
func namedPipe(direction, theirAccess uint32) (ours, theirs *os.File, err error) {
	name, err := windows.UTF16PtrFromString(`\\.\pipe\awf-` + rand.Text())
	if err != nil {
		return nil, nil, err
	}
	const instances = 1
	flags := direction | windows.FILE_FLAG_OVERLAPPED | windows.FILE_FLAG_FIRST_PIPE_INSTANCE
	server, err := windows.CreateNamedPipe(name, flags, windows.PIPE_REJECT_REMOTE_CLIENTS, instances,
		pipeBufferSize, pipeBufferSize, 0, nil)
	if err != nil {
		return nil, nil, os.NewSyscallError("CreateNamedPipe", err)
	}
	client, err := windows.CreateFile(name, theirAccess, 0, nil, windows.OPEN_EXISTING, 0, 0)
	if err != nil {
		closeHandle(server)
		return nil, nil, os.NewSyscallError("CreateFile", err)
	}
	return os.NewFile(uintptr(server), "pipe"), os.NewFile(uintptr(client), "pipe"), nil
}

// closeHandle closes a handle through which nothing has been written, so no error is of interest.
func closeHandle(handle windows.Handle) { _ = windows.CloseHandle(handle) }

// PendingBytes returns how much a pipe holds.
func PendingBytes(pipe *os.File) int64 {
	raw, err := pipe.SyscallConn()
	if err != nil {
		return 0
	}
	var count uint32
	_ = raw.Control(func(handle uintptr) {
		// This fails, and leaves count at zero, if the pipe is empty and has no writer.
		_, _, _ = peekNamedPipe.Call(handle, 0, 0, 0, uintptr(unsafe.Pointer(&count)), 0)
	})
	return int64(count)
}

func (r heldReader) Read(p []byte) (int, error) {
	if PendingBytes(r.pipe) == 0 {
		return 0, io.EOF
	}
	// Setting a deadline fails only once the pipe is closed, which Read reports.
	_ = r.pipe.SetReadDeadline(time.Time{})
	n, err := r.pipe.Read(p)
	_ = r.pipe.SetReadDeadline(time.Unix(1, 0))
	return n, err
}
