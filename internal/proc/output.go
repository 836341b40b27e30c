package proc

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// outputGrace is how long a command's children may go on writing after it has exited.
const outputGrace = time.Second

// maxPipeSize is the most that a pipe holds. It bounds what is read after outputGrace.
const maxPipeSize = 1 << 20

// Output runs cmd and returns all that it printed, even if it leaves behind a daemon
// that keeps its outputs open. exec.Cmd.WaitDelay cannot do that: on a busy machine
// its time may be up before what the command wrote has been read.
func Output(cmd *exec.Cmd) (stdout, stderr []byte, err error) {
	outReader, outWriter, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	defer outReader.Close()
	errReader, errWriter, err := os.Pipe()
	if err != nil {
		outWriter.Close()
		return nil, nil, err
	}
	defer errReader.Close()

	cmd.Stdout, cmd.Stderr = outWriter, errWriter
	err = cmd.Start()
	outWriter.Close()
	errWriter.Close()
	if err != nil {
		return nil, nil, err
	}

	var readers sync.WaitGroup
	var stdoutErr, stderrErr error
	readers.Go(func() { stdout, stdoutErr = readPipe(outReader) })
	readers.Go(func() { stderr, stderrErr = readPipe(errReader) })
	err = cmd.Wait()

	// Setting a deadline on a pipe fails only once it is closed.
	deadline := time.Now().Add(outputGrace)
	_ = outReader.SetReadDeadline(deadline)
	_ = errReader.SetReadDeadline(deadline)
	readers.Wait()
	if err != nil {
		return stdout, stderr, err
	}
	return stdout, stderr, errors.Join(stdoutErr, stderrErr)
}

// readPipe reads to the end of pipe. If its deadline comes first, it also reads what
// the pipe holds by then.
func readPipe(pipe *os.File) ([]byte, error) {
	content, err := io.ReadAll(pipe)
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		return content, err
	}
	raw, err := pipe.SyscallConn()
	if err != nil {
		return content, err
	}

	// The pipe does not block, and one read takes all that it holds.
	rest := make([]byte, maxPipeSize)
	var n int
	var readErr error
	err = raw.Control(func(fd uintptr) { n, readErr = unix.Read(int(fd), rest) })
	if errors.Is(readErr, unix.EAGAIN) {
		readErr = nil
	}
	return append(content, rest[:max(n, 0)]...), errors.Join(err, readErr)
}
