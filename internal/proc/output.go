package proc

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"sync"
	"time"
)

// outputGrace is how long a command's children may go on writing after it has exited.
const outputGrace = time.Second

// maxPipeSize is the most that a pipe holds. It bounds what is read after a deadline.
const maxPipeSize = 1 << 20

// Output runs cmd and returns all that it printed, even if it leaves behind a daemon
// that keeps its outputs open. exec.Cmd.WaitDelay cannot do that: on a busy machine
// its time may be up before what the command wrote has been read.
func Output(cmd *exec.Cmd) (stdout, stderr []byte, err error) {
	outReader, outWriter, err := OutputPipe()
	if err != nil {
		return nil, nil, err
	}
	defer outReader.Close()
	errReader, errWriter, err := OutputPipe()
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
	readers.Go(func() { stdout, stdoutErr = io.ReadAll(NewPipeReader(outReader)) })
	readers.Go(func() { stderr, stderrErr = io.ReadAll(NewPipeReader(errReader)) })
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

// NewPipeReader returns a reader for which the pipe's read deadline is no error. It goes
// on to read what the pipe holds by then, and so loses nothing however late it runs.
// The pipe must come from [OutputPipe].
func NewPipeReader(pipe *os.File) io.Reader {
	return &pipeReader{pipe: pipe, held: io.LimitReader(heldReader{pipe}, maxPipeSize)}
}

type pipeReader struct {
	pipe *os.File
	held io.Reader
}

func (r *pipeReader) Read(p []byte) (int, error) {
	n, err := PipeData(r.pipe).Read(p)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return r.held.Read(p)
	}
	return n, err
}

// A heldReader reads a pipe without waiting, and ends when it is empty.
type heldReader struct{ pipe *os.File }
