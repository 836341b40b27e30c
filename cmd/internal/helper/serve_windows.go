package helper

import (
	"context"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/awf/awf/internal/cores"
	"github.com/awf/awf/internal/proc"
)

// On Windows there are no tasks, agents or resumed links, and the client installs the worker.
var (
	commands = []command{
		serveCommand,
		{name: "serve", operands: "MARKER", summary: "report that this worker is ready, and serve", run: serveMarked},
	}
	localCommands []command
)

func serveMarked(args []string) error {
	// The worker is started by a relative path, and goes on to change its directory.
	os.Args[0] = proc.Executable()
	if err := reportReady(args[0]); err != nil {
		return err
	}
	return serve(nil)
}

// serve serves one client on standard input and output, until that link ends or falls silent.
// A lost connection may bring no EOF, so the worker depends on being able to close the link itself.
func serve([]string) error {
	cores.Conserve()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	return serveMachine(ctx, newStdio(os.Stdin, os.Stdout))
}

// stdio is standard input and output as a stream whose Close interrupts Read and Write. Windows
// cannot do that for every inherited handle, so goroutines make the calls that may block.
type stdio struct {
	in  *io.PipeReader
	out *io.PipeWriter
}

// newStdio starts goroutines that may stay blocked on in and out until the process exits.
func newStdio(in io.Reader, out io.Writer) stdio {
	const bufferSize = 256 << 10
	input, received := io.Pipe()
	toSend, output := io.Pipe()
	go func() {
		// The wrappers hide the methods of a file that would bypass the buffer.
		_, err := io.CopyBuffer(received, struct{ io.Reader }{in}, make([]byte, bufferSize))
		received.CloseWithError(err)
	}()
	go func() {
		_, err := io.CopyBuffer(struct{ io.Writer }{out}, toSend, make([]byte, bufferSize))
		toSend.CloseWithError(err)
	}()
	return stdio{in: input, out: output}
}

func (s stdio) Read(p []byte) (int, error)  { return s.in.Read(p) }
func (s stdio) Write(p []byte) (int, error) { return s.out.Write(p) }

func (s stdio) Close() error {
	s.in.Close()
	return s.out.Close()
}
