package proc

import (
	"crypto/rand"
	"errors"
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

// peek returns how much a pipe holds, and whether it is open: one that is empty and has no writer is not.
func peek(pipe *os.File) (count uint32, open bool) {
	raw, err := pipe.SyscallConn()
	if err != nil {
		return 0, false
	}
	_ = raw.Control(func(handle uintptr) { // It fails only for a file that is closed.
		ok, _, _ := peekNamedPipe.Call(handle, 0, 0, 0, uintptr(unsafe.Pointer(&count)), 0)
		open = ok != 0
	})
	return count, open
}

// PendingBytes returns how much a pipe holds.
func PendingBytes(pipe *os.File) int64 {
	count, _ := peek(pipe)
	return int64(count)
}

// PipeData returns a reader of a pipe from [OutputPipe] that reports EOF only once the pipe has no
// writer. Windows also ends a read at a write of no bytes, which package os takes for EOF.
func PipeData(pipe *os.File) io.Reader { return pipeData{pipe: pipe} }

type pipeData struct{ pipe *os.File }

func (d pipeData) Read(p []byte) (int, error) {
	for {
		n, err := d.pipe.Read(p)
		if !errors.Is(err, io.EOF) {
			return n, err
		}
		if _, open := peek(d.pipe); !open {
			return n, err
		}
	}
}

func (r heldReader) Read(p []byte) (int, error) {
	if PendingBytes(r.pipe) == 0 {
		return 0, io.EOF
	}
	// Setting a deadline fails only once the pipe is closed, which Read reports.
	_ = r.pipe.SetReadDeadline(time.Time{})
	n, err := PipeData(r.pipe).Read(p)
	_ = r.pipe.SetReadDeadline(time.Unix(1, 0))
	return n, err
}
